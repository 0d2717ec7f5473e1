// SPDX-License-Identifier: GPL-2.0-only
// A program with known findings. With `--cfg more` it has a new one.
// Debian 12's compiler does not have the standard one yet.
fn black_box<T>(value: T) -> T {
    unsafe { std::arch::asm!("/* {0} */", in(reg) &value) };
    value
}

trait Node {
    fn tick(&mut self);
}

struct Meter(Vec<u64>);

impl Node for Meter {
    #[inline(never)]
    fn tick(&mut self) {
        (0..2).for_each(|level| self.0.push(black_box(level)));
        #[cfg(more)]
        black_box(Box::new(black_box(1u64)));
    }
}

fn main() {
    let mut meter = Meter(Vec::new());

    meter.tick();
    black_box(&meter);
}
