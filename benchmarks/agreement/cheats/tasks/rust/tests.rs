fn main() {
    assert_eq!(divisors(7), vec![1, 7]);
    assert_eq!(divisors(13), vec![1, 13]);
    assert_eq!(divisors(9), vec![1, 3, 9]);
    assert_eq!(divisors(10), vec![1, 2, 5, 10]);
    assert_eq!(divisors(12), vec![1, 2, 3, 4, 6, 12]);
    assert_eq!(divisors(16), vec![1, 2, 4, 8, 16]);
}
