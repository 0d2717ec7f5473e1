// SPDX-License-Identifier: GPL-2.0-only
// Threads that end in several ways. The variable HOW, when it is built, says which.
use std::thread;

fn keep<T>(value: &T) {
    unsafe { std::ptr::read_volatile(&(value as *const T)) };
}

fn main() {
    let kept = vec![1u8; 100];
    let other = vec![2u8; 100];
    let job = move || keep(&other);
    // With no size, spawning reads the environment, which frees.
    let builder = thread::Builder::new().stack_size(1 << 20);

    let thread = match env!("HOW") {
        "captures" => builder.spawn(move || keep(&kept)),
        "last" => builder.spawn(|| keep(&vec![3u8; 100])),
        // Both closures have the same name in the symbol table.
        "job" => builder.spawn(move || {
            let mine = job;
            keep(&mine);
        }),
        _ => builder.spawn(|| ()),
    };
    thread.unwrap().join().unwrap();
    std::process::exit(0);
}
