//! A hook's input is read or refused, and a byte-order mark changes neither.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for host in wire::hooks::Host::ALL {
        assert_eq!(host.read(text).ok(), host.read(&format!("\u{feff}{text}")).ok());
    }
});
