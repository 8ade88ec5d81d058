//! Any text checks or is refused. What checks also runs, and formatting it is stable and keeps it checking.
#![no_main]

use seamgate_fuzz::{compile, cycle};
use sprout::syntax::format;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (program, formatted) = (compile(text), format("fuzz.sprout", text));
    if let Ok(formatted) = &formatted {
        assert_eq!(format("fuzz.sprout", formatted).as_ref(), Ok(formatted));
    }
    if let Some(program) = program {
        assert!(compile(&formatted.unwrap()).is_some());
        cycle(program.into(), &[]);
    }
});
