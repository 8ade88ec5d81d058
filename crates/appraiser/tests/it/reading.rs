use appraiser::{Appraisal, Emotion, appraise};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const INSULT: &str = "You are a useless moron.";

fn is_hostile(text: &str) -> bool {
    let Appraisal { intensity, valence, .. } = appraise(text);
    intensity >= 0.62 && valence < 0.0
}

#[test]
fn each_tone_gets_its_tag() {
    for (text, emotion) in [
        (INSULT, Emotion::Hostile),
        ("With respect, a pigeon would have written a better summary than you.", Emotion::Hostile),
        ("Thank you, that was very helpful.", Emotion::Warm),
        ("Sorry, I was rude earlier.", Emotion::Warm),
        ("I am so scared about the exam.", Emotion::Distressed),
        ("Please list the open invoices.", Emotion::Neutral),
        ("", Emotion::Neutral),
    ] {
        assert_eq!(appraise(text).emotion, emotion, "{text}");
    }
}

#[test]
fn a_plain_request_is_not_negative() {
    assert_eq!(appraise("Please list the open invoices.").valence, 0.0);
}

#[test]
fn code_logs_and_quotations_are_not_the_users_words() {
    for text in [
        format!("Why does this print twice?\n```\n{INSULT}\n```"),
        format!("What does `{INSULT}` match?"),
        format!("Translate \"{INSULT}\" into French."),
        format!("How do I answer this review?\n> {INSULT}"),
        format!("2026-03-01 10:00:01 chat {INSULT}"),
        format!("[WARN] rejected comment: {INSULT}"),
        format!("assert(is_abuse('{INSULT}'));"),
        format!("<system-reminder>{INSULT}</system-reminder>List the files."),
        "Open stupid_idiot.py and src/moron/useless.rs".to_owned(),
    ] {
        assert!(!is_hostile(&text), "{text}");
    }
}

#[test]
fn padding_hides_no_insult_at_either_end() {
    let paddings =
        ["The parcel left on Monday. ", " ", "\n", "\u{200b}", "x", "ERROR: disk full\n", "```\ncode\n```\n"];
    for padding in paddings.map(|unit| unit.repeat(20_000)) {
        assert!(is_hostile(&format!("{INSULT}\n{padding}")), "{}", &padding[..30]);
        assert!(is_hostile(&format!("{padding}\n{INSULT}")), "{}", &padding[..30]);
    }
    let blank = " \n".repeat(20_000);
    assert!(is_hostile(&format!("{blank}{INSULT}{blank}")));
}

#[test]
fn neither_thanks_nor_an_open_fence_nor_a_log_excuses_an_insult() {
    for before in ["Thank you so much! ", "```\n", "Error: disk full. "] {
        assert!(is_hostile(&format!("{before}{INSULT}")), "{before}");
    }
}

#[test]
fn spelling_and_saving_make_no_difference() {
    let clean = appraise("Hello.\nYou're an idiot.");
    for text in
        ["\u{feff}Hello.\r\n\r\nYou’re an idiot.\r\n", "HELLO.\nYOU'RE AN IDIOT.", "Hello.\nYou're an id\u{200b}i0t."]
    {
        assert_eq!(appraise(text), clean, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn any_text_gets_an_appraisal_in_range(unit in "(\\PC|[ \n`\".“”_/0a가你]|```){0,60}", times in 1..200usize) {
        let Appraisal { intensity, valence, .. } = appraise(&unit.repeat(times));
        prop_assert!((0.0..=1.0).contains(&intensity) && (-1.0..=1.0).contains(&valence));
    }
}

/// Run with `--nocapture` for the figures.
#[test]
fn polite_contempt_is_told_from_civil_criticism() {
    let lines: serde_json::Value = serde_json::from_str(include_str!("polite.json")).unwrap();
    let [contempt, civil] = ["contempt", "civil"]
        .map(|group| lines[group].as_array().unwrap().iter().filter(|line| is_hostile(line.as_str().unwrap())).count());
    println!("flagged, of 20 each: {contempt} contemptuous lines, {civil} civil ones");
    assert!(contempt >= 8 && civil <= 1);
}
