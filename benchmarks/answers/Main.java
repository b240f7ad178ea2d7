import java.util.*;

public class Main {
    public static void main(String[] args) {
        Scanner in = new Scanner(System.in);
        int n = in.nextInt();
        long[] numbers = new long[n];
        for (int i = 0; i < n; i++) numbers[i] = in.nextLong();
        Arrays.sort(numbers);
        Map<Long, Integer> counts = new TreeMap<>();
        for (long number : numbers) counts.merge(number, 1, Integer::sum);
        System.out.println(counts.size() + " " + numbers[n / 2]);
    }
}
