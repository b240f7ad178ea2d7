import java.util.*;

class Problem {
    public static List<Integer> divisors(int n) {
