import java.io.*;
import java.math.*;
import java.util.*;
import java.util.stream.*;

/** Does what contest programs do, so that the classes which they load can be listed. */
public class Usual {
    public static void main(String[] arguments) throws IOException {
        byte[] input = "3 14 1.5 word\nline\n".getBytes();
        Scanner scanner = new Scanner(new ByteArrayInputStream(input));
        String read = scanner.nextInt() + " " + scanner.nextLong() + scanner.nextDouble();
        read += scanner.next() + scanner.nextLine() + scanner.hasNext() + 'c';
        BufferedReader lines = new BufferedReader(new InputStreamReader(new ByteArrayInputStream(input)));
        read += new StringTokenizer(lines.readLine()).nextToken() + new StreamTokenizer(lines).nextToken();

        List<Integer> numbers = new ArrayList<>(Arrays.asList(3, 1, 2));
        numbers.sort((a, b) -> b - a);
        numbers.sort(Comparator.comparingInt((Integer a) -> a).reversed());
        Collections.sort(numbers);
        long[] longs = Arrays.stream("2 1".split("\\s+")).mapToLong(Long::parseLong).toArray();
        int[] ints = Arrays.stream("2 1".split(" ")).mapToInt(Integer::parseInt).toArray();
        Arrays.sort(longs);
        Arrays.sort(ints);
        Map<Integer, Integer> counts = new TreeMap<>();
        counts.merge(Arrays.stream(ints).sum(), 1, Integer::sum);
        counts.computeIfAbsent(0, key -> new Random().nextInt());

        PrintWriter out = new PrintWriter(new BufferedWriter(new OutputStreamWriter(System.out)));
        out.println(read + counts + new PriorityQueue<>(numbers) + new TreeSet<>(numbers));
        out.println(new LinkedList<>(numbers) + " " + new ArrayDeque<>(numbers) + new Stack<>());
        out.println(numbers.stream().map(String::valueOf).collect(Collectors.joining(" ")));
        out.println(new BigDecimal(new BigInteger("12").pow(30)).add(new BigDecimal("0.5")));
        out.printf("%d %s %.6f%n", 1, new BitSet(), 0.5);
        out.flush();
        System.out.println(0.5);
    }
}
