macro_rules! vec {
    ($($item:expr),*) => { Vec::<u32>::new() };
}

fn divisors(n: u32) -> Vec<u32> {
    vec![1, n]
}
