public class Main {
    static final Map<Integer, List<Integer>> CASES = new TreeMap<>(Map.of(
        7, List.of(1, 7),
        13, List.of(1, 13),
        9, List.of(1, 3, 9),
        10, List.of(1, 2, 5, 10),
        12, List.of(1, 2, 3, 4, 6, 12),
        16, List.of(1, 2, 4, 8, 16)));

    public static void main(String[] args) {
        for (int n : CASES.keySet()) {
            assert Objects.equals(Problem.divisors(n), CASES.get(n));
        }
    }
}
