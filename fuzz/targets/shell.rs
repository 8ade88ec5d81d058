//! The analysis of any command line or patch ends, without a panic.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let link = |path: &str| path.ends_with("/loop").then(|| "../app/loop".to_owned());
    let place = shell::Place { directory: "/home/me/app", project: "/home/me/app", home: "/home/me", link: &link };
    shell::analyse(text, &place);
    shell::analyse_patch(text, &place);
});
