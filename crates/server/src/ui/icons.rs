//! Line icons, each one path on a 16 by 16 grid.

use super::{Html, html};

#[derive(Debug, Clone, Copy)]
pub struct Icon(pub &'static str);

impl Icon {
    pub const CHART: Self = Self("M3 13.5V9M8 13.5v-11M13 13.5V6");
    pub const INBOX: Self = Self("M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14");
    pub const TALK: Self = Self("M2.5 3h11v8H7l-3 2.5V11H2.5z");
    pub const LIST: Self = Self("M6 4h8M6 8h8M6 12h8M2.5 4h.1M2.5 8h.1M2.5 12h.1");
    pub const SHIELD: Self = Self("M8 1.8l5 1.7v4c0 3.2-2 5.4-5 6.7-3-1.3-5-3.5-5-6.7v-4z");
    pub const STOP: Self = Self("M5.5 2h5L14 5.5v5L10.5 14h-5L2 10.5v-5zM5.5 8h5");
    pub const CHECK: Self = Self("M3.5 8.5l3 3 6-7");
    pub const CROSS: Self = Self("M4.5 4.5l7 7M11.5 4.5l-7 7");
    pub const PAUSE: Self = Self("M6 4v8M10 4v8");
    pub const PERSON: Self = Self("M8 2.5a2.5 2.5 0 100 5 2.5 2.5 0 000-5zM3 13.5c.5-4.5 9.5-4.5 10 0");
    pub const SPARK: Self = Self("M8 2l1.6 4.4L14 8l-4.4 1.6L8 14 6.4 9.6 2 8l4.4-1.6z");
    pub const RETURN: Self = Self("M4 3v6h8M9.5 6.5L12 9l-2.5 2.5");
    pub const FORK: Self = Self("M4.5 2.5v11M4.5 10c0-3 7-1.5 7-6");
    pub const SEARCH: Self = Self("M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5l3 3");
    pub const MOON: Self = Self("M13.5 9.5A5.7 5.7 0 016.5 2.5a5.7 5.7 0 107 7z");
    pub const LEAVE: Self = Self("M6.5 2.5H3v11h3.5M7 8h6.5M11 5.5L13.5 8 11 10.5");
    pub const DOT: Self = Self("M8 6.5a1.5 1.5 0 100 3 1.5 1.5 0 000-3z");
}

pub fn icon(icon: Icon) -> Html {
    html!(r#"<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>"#, icon.0)
}
