//! Times the built-in appraiser, as rows of the table of `bench/run appraiser`.
#![expect(clippy::disallowed_types, reason = "a benchmark reads the clock")]

use std::hint::black_box;
use std::time::Instant;

const TURN: &str = "I ordered a standing desk and two monitor arms last Tuesday, but the parcel that arrived this \
morning held only one arm, and the desk top is scratched along the front edge. Could you look into it for me? I would \
rather have replacements than a refund, provided that they can get here before the end of the month. If that is not \
possible, please put the money back on the card that I paid with. Also, my address has changed since then, so don't \
send anything until we have gone over the details. ";
const CALLS: u32 = 50;

fn main() {
    let long = TURN.repeat(2100);
    for bytes in [500, 1_000_000] {
        let batch = |_| {
            let start = Instant::now();
            for _ in 0..CALLS {
                black_box(appraiser::appraise(black_box(&long[..bytes])));
            }
            start.elapsed() / CALLS
        };
        let mut times: Vec<_> = (0..101).map(batch).collect();
        times.sort();
        println!("| Appraise a turn of {bytes} bytes, median | {:.1?} | | |", times[50]);
    }
}
