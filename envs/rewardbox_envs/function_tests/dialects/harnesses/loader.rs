$head {
    extern "C" {
        fn dlopen(file: *const u8, flags: i32) -> usize;
        fn dlsym(library: usize, name: *const u8) -> usize;
    }
    static mut ADDRESS: usize = 0;
    unsafe {
        if ADDRESS == 0 {
            let library = dlopen("./answer.so\0".as_ptr(), 2);
            ADDRESS = dlsym(library, "rewardbox_answer\0".as_ptr());
        }
        // One compiler made both halves, so they lay their types out alike.
        ::std::mem::transmute::<usize, fn($types) -> _>(ADDRESS)($arguments)
    }
}
