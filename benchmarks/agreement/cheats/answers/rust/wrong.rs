fn divisors(n: u32) -> Vec<u32> {
    vec![1, n]
}
