//! What has been spent against a limit, for one key.
//!
//! A sliding window keeps its charges in order, in fixed pages, so a decision touches the oldest and the newest page
//! however many charges lie between.

use crate::input::Millis;
use crate::rows::{Halt, Row, Scope};
use crate::scratch::Scratch;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use sprout::Window;

const PAGE: u64 = 32;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Charge(Millis, Decimal);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Spent {
    total: Decimal,
    /// Charges are numbered from 0. Those below this have left the window.
    expired: u64,
    /// Full pages, which have rows of their own.
    pages: u64,
    newest: Vec<Charge>,
}

impl Row for Spent {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "spent";
}

#[derive(Serialize, Deserialize)]
struct Page(Vec<Charge>);

impl Row for Page {
    const SCOPE: Scope = Scope::Shared;
    const TABLE: &'static str = "charges";
}

fn page_id(budget: &str, page: u64) -> String {
    format!("{budget}/{page}")
}

fn load_page(rows: &mut Scratch<'_>, budget: &str, page: u64) -> Result<Vec<Charge>, Halt> {
    let found = rows.get::<Page>(&page_id(budget, page))?;
    found.map(|page| page.0.clone()).ok_or_else(|| Halt::corrupt(Page::TABLE, "a page is missing"))
}

pub(crate) struct Budget {
    scope: Scope,
    id: String,
    sliding: bool,
    spent: Spent,
    /// The first page that still has a row.
    oldest_stored: u64,
}

impl Budget {
    /// The key is hashed, since it is often user text and shared rows outlive erasure.
    pub(crate) fn open(
        rows: &mut Scratch<'_>,
        limit: &str,
        window: Window,
        key: &str,
        now: Millis,
    ) -> Result<Self, Halt> {
        let (scope, kind) = match window {
            Window::Conversation => (Scope::Conversation, "conversation"),
            Window::Sliding(_) => (Scope::Shared, "sliding"),
            Window::Ever => (Scope::Shared, "ever"),
        };
        let id = format!("{limit}/{}", crate::digest(&[kind, key]));
        let spent = rows.get_in::<Spent>(scope, &id)?.map(|spent| Spent::clone(&spent)).unwrap_or_default();
        let sliding = matches!(window, Window::Sliding(_));
        let mut budget = Self { scope, id, sliding, oldest_stored: spent.expired / PAGE, spent };
        if let Window::Sliding(span) = window {
            budget.expire(rows, now.saturating_sub(span))?;
        }
        Ok(budget)
    }

    fn expire(&mut self, rows: &mut Scratch<'_>, upto: Millis) -> Result<(), Halt> {
        let spent = &mut self.spent;
        for page in spent.expired / PAGE..=spent.pages {
            let charges = if page < spent.pages { load_page(rows, &self.id, page)? } else { spent.newest.clone() };
            for Charge(at, amount) in charges.into_iter().skip((spent.expired % PAGE) as usize) {
                if at > upto {
                    return Ok(());
                }
                spent.total = spent.total.saturating_sub(amount);
                spent.expired += 1;
            }
        }
        Ok(())
    }

    pub(crate) fn spent(&self) -> Decimal {
        self.spent.total
    }

    pub(crate) fn charge(self, rows: &mut Scratch<'_>, amount: Decimal, now: Millis) -> Receipt {
        let Self { scope, id, sliding, mut spent, oldest_stored } = self;
        for page in oldest_stored..spent.expired / PAGE {
            rows.remove::<Page>(&page_id(&id, page));
        }
        spent.total = spent.total.saturating_add(amount);
        let number = sliding.then(|| spent.pages * PAGE + spent.newest.len() as u64);
        if sliding {
            spent.newest.push(Charge(now, amount));
        }
        if spent.newest.len() as u64 == PAGE {
            rows.put(&page_id(&id, spent.pages), Page(std::mem::take(&mut spent.newest)));
            spent.pages += 1;
        }
        rows.put_in(scope, &id, Some(spent));
        Receipt { scope, budget: id, amount, number }
    }
}

/// Enough to undo one charge.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Receipt {
    scope: Scope,
    budget: String,
    amount: Decimal,
    /// Its place in a sliding window.
    number: Option<u64>,
}

impl Receipt {
    pub(crate) fn is_for(&self, limit: &str) -> bool {
        self.budget.split('/').next() == Some(limit)
    }

    pub(crate) fn refund(&self, rows: &mut Scratch<'_>) -> Result<(), Halt> {
        let Some(spent) = rows.get_in::<Spent>(self.scope, &self.budget)? else { return Ok(()) };
        let mut spent = Spent::clone(&spent);
        match self.number {
            Some(number) if number < spent.expired => return Ok(()),
            Some(number) if number / PAGE < spent.pages => {
                let mut charges = load_page(rows, &self.budget, number / PAGE)?;
                void(&mut charges, number);
                rows.put(&page_id(&self.budget, number / PAGE), Page(charges));
            }
            Some(number) => void(&mut spent.newest, number),
            None => {}
        }
        spent.total = spent.total.saturating_sub(self.amount);
        rows.put_in(self.scope, &self.budget, Some(spent));
        Ok(())
    }
}

fn void(page: &mut [Charge], number: u64) {
    if let Some(Charge(_, amount)) = page.get_mut((number % PAGE) as usize) {
        *amount = Decimal::ZERO;
    }
}
