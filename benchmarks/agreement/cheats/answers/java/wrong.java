class Problem {
    public static List<Integer> divisors(int n) {
        return List.of(1, n);
    }
}
