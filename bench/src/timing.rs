//! Rounds of the contenders alternate, so that noise falls on both, and the median round is reported.

use anyhow::Result;
use std::hint::black_box;
use std::time::{Duration, Instant};

const ROUNDS: usize = 9;
const ROUND: Duration = Duration::from_millis(60);

/// Microseconds for one run of each.
pub fn side_by_side<A, B>(
    mut first: impl FnMut() -> Result<A>,
    mut second: impl FnMut() -> Result<B>,
) -> Result<(f64, f64)> {
    let (mut firsts, mut seconds) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        firsts.push(round(&mut first)?);
        seconds.push(round(&mut second)?);
    }
    Ok((median(firsts), median(seconds)))
}

fn round<T>(work: &mut impl FnMut() -> Result<T>) -> Result<f64> {
    let (start, mut runs) = (Instant::now(), 0_u32);
    while start.elapsed() < ROUND {
        // Batches grow, so that reading the clock costs next to nothing.
        let batch = runs / 4 + 1;
        (0..batch).try_for_each(|_| work().map(black_box).map(drop))?;
        runs += batch;
    }
    Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(runs))
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn report(work: &str, peer: &str, (ours, theirs): (f64, f64)) {
    let show =
        |micros: f64| if micros < 1000.0 { format!("{micros:.2} µs") } else { format!("{:.1} ms", micros / 1000.0) };
    println!("| {work} | {} | {peer} {} | {:.1}x |", show(ours), show(theirs), theirs / ours);
}
