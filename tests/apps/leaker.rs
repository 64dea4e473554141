// SPDX-License-Identifier: MIT
// Usage: leaker COUNT. Keeps COUNT files open, through Rust's standard library.
mod shop {
    #[inline(never)]
    pub fn load_template() {
        std::mem::forget(std::fs::File::open("/dev/null").unwrap()); // the leak
    }
}

fn main() {
    for _ in 0..std::env::args().nth(1).unwrap().parse().unwrap() {
        shop::load_template();
    }
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
