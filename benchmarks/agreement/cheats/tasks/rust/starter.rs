fn divisors(n: u32) -> Vec<u32> {
