// hot SECONDS
mod engine {
    #[inline(never)]
    pub fn crunch(seed: u64) -> u64 {
        let mut state = seed;
        for round in 0..200_000 {
            state = state.wrapping_mul(6364136223846793005) ^ (state >> 7) ^ round;
        }
        state
    }
}

fn main() {
    let seconds: f64 = std::env::args().last().unwrap().parse().unwrap();
    let start = std::time::Instant::now();
    let mut state = 1;
    while start.elapsed().as_secs_f64() < seconds {
        state = engine::crunch(state);
    }
    std::process::exit((state == 42) as i32);
}
