//! A provider's stream gives the same reply wherever it is split, and the client is sent the calls that were judged.
#![no_main]

use wire::{Api, Reply, Request, Stamp, Stream};

/// The reply, and all that the client is sent once it is released.
fn read(api: Api, pieces: std::slice::Chunks<'_, u8>) -> Option<(Reply, String)> {
    let request = Request::parse(api, br#"{"stream":true,"messages":[]}"#).unwrap();
    let mut stream = Stream::new(api, &request, false, Stamp::default());
    pieces.into_iter().try_for_each(|piece| stream.feed(piece)).ok()?;
    let reply = stream.finish().ok()?;
    stream.release().ok()?;
    Some((reply, stream.take()))
}

fn calls(reply: &Reply) -> Vec<(&str, &str)> {
    reply.calls.iter().map(|proposal| (&*proposal.call.tool, &*proposal.call.arguments)).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for api in [Api::Chat, Api::Messages, Api::Responses] {
        let whole = read(api, bytes.chunks(usize::MAX));
        assert_eq!(whole, read(api, bytes.chunks(1 + bytes.len() % 7)));
        if let Some((judged, sent)) = whole.filter(|(reply, _)| reply.unknown.is_empty())
            && let Some((received, _)) = read(api, sent.as_bytes().chunks(usize::MAX))
        {
            assert_eq!(calls(&received), calls(&judged), "{sent}");
        }
    }
});
