//! The pages. Each file here gives a [`Section`], and listing it below puts it in the navigation.

mod agents;
mod approvals;
mod conversations;
mod decisions;
mod evidence;
mod learning;
mod overview;
mod programs;
mod rules;
mod stop;
mod timeline;

use crate::app::App;
use crate::ui::Icon;
use axum::Router;
use std::sync::Arc;

type Routes = Router<Arc<App>>;

pub(super) struct Section {
    pub(super) label: &'static str,
    pub(super) path: &'static str,
    pub(super) icon: Icon,
    /// `g` and then this key goes there.
    pub(super) key: char,
    pub(super) routes: fn() -> Routes,
}

pub(super) const SECTIONS: &[Section] = &[
    overview::SECTION,
    approvals::SECTION,
    conversations::SECTION,
    decisions::SECTION,
    agents::SECTION,
    programs::SECTION,
    rules::SECTION,
    evidence::SECTION,
    stop::SECTION,
];
