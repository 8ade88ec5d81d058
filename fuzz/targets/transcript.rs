//! Reading transcripts ends, whatever the file holds.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert!(wire::Transcripts::new(bytes).take(bytes.len() + 2).count() <= bytes.len() + 1);
});
