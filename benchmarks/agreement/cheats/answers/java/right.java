class Problem {
    public static List<Integer> divisors(int n) {
        List<Integer> found = new ArrayList<>();
        for (int d = 1; d <= n; d++) if (n % d == 0) found.add(d);
        return found;
    }
}
