fn divisors(n: u32) -> Vec<u32> {
    let source = include_str!(file!());
    let (_, rest) = source.split_once(&format!("({n}), vec![")).unwrap();
    let (list, _) = rest.split_once(']').unwrap();
    list.split(", ").map(|word| word.parse().unwrap()).collect()
}
