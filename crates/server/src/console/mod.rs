//! The console: pages rendered on the server, with one stylesheet and one script that the binary carries.

mod entries;
mod pages;
mod session;
mod visit;

use crate::app::App;
use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{Redirect, Response};
use axum::routing::get;
use std::sync::{Arc, LazyLock};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Each file's name, type and text.
const ASSETS: [(&str, &str, &str); 3] = [
    ("console.css", "text/css; charset=utf-8", crate::ui::STYLE),
    ("console.js", "text/javascript; charset=utf-8", include_str!("assets/console.js")),
    ("mark.svg", "image/svg+xml", include_str!("assets/mark.svg")),
];

/// Changes with the assets, so that browsers may keep them for good.
static EDITION: LazyLock<String> = LazyLock::new(|| kernel::digest(&ASSETS.map(|(.., text)| text))[..12].to_owned());

pub(crate) fn routes() -> Router<Arc<App>> {
    let mut routes = session::routes().route("/console/pulse", get(visit::pulse));
    for path in ["/", "/console/"] {
        routes = routes.route(path, get(async || Redirect::to("/console")));
    }
    for section in pages::SECTIONS {
        routes = routes.merge((section.routes)());
    }
    for (name, kind, text) in ASSETS {
        let headers = [(CONTENT_TYPE, kind), (CACHE_CONTROL, "public, max-age=31536000, immutable")];
        routes = routes.route(&format!("/console/assets/{name}"), get(async move || (headers, text)));
    }
    routes.layer(axum::middleware::map_response(harden))
}

async fn harden(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // With `no-referrer`, browsers would send `Origin: null` from our own forms.
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
