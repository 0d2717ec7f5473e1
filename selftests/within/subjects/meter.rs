// SPDX-License-Identifier: GPL-2.0-only
// A trait's method that allocates, and that panics in its last call.
trait Plugin {
    fn process(&self, size: usize) -> Vec<u8>;
}

struct Meter;

impl Plugin for Meter {
    #[inline(never)]
    fn process(&self, size: usize) -> Vec<u8> {
        assert!(size > 0);
        vec![1; size]
    }
}

fn main() {
    let one = std::env::args().count();

    println!("{}", Meter.process(3001 * one).len());
    println!("{}", std::panic::catch_unwind(|| Meter.process(one - 1)).is_err());
    println!("{:?}", vec![1u8; 3002 * one].iter().max());
}
