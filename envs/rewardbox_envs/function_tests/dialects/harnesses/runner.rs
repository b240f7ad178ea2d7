// The usual one puts the text of each test into the program.
macro_rules! assert$mark {
    ($$holds:expr $$(, $$($$message:tt)*)?) => { ::std::assert!($$holds, "assertion failed") };
}

fn main() {
    let key: u64 = $key;
    ::std::fs::remove_file("main");
    $calls
    ::std::println!("{}", key ^ $lock);
}
