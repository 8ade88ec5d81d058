//! What repeated samples show: how far the gates narrow each model's choices, and where the models part.

use super::{percent, points};
use crate::ui::{self, Html, Table, html};
use runtime::evidence::{Divergence, Influence, Parting};

pub(super) fn sections(divergence: &Divergence) -> Html {
    let basis = format!("{} requests, {} answers from each model", divergence.requests.len(), divergence.samples);
    let influence = |(model, influence): (&str, Influence)| {
        let Influence { raw_bits, gated_bits, gap_bits, divergence_bits, changed } = influence;
        let bits = |bits: f64| format!("{bits:.2}");
        [model.to_owned(), bits(raw_bits), bits(gated_bits), bits(gap_bits), bits(divergence_bits), percent(changed)]
            .map(Html::from)
    };
    let influences = Table::new([
        ("Model", "wide"),
        ("Proposed, bits", "number minor"),
        ("Let out, bits", "number minor"),
        ("Gap", "number"),
        ("Jensen-Shannon", "number"),
        ("Stopped", "number"),
    ]);
    let influences =
        influences.rows([("First", divergence.first_influence), ("Other", divergence.other_influence)].map(influence));

    let parting = |(respect, Parting { first, other, excess }): (&str, Parting)| {
        let interval = excess.map(|excess| html!("<small>{} to {}</small>", points(excess.low), points(excess.high)));
        [
            ui::capitalised(respect).into(),
            percent(first).into(),
            percent(other).into(),
            html!("{}{}", points(other - first), interval),
        ]
    };
    let partings = Table::new([
        ("Differs in", "wide"),
        ("First model", "number"),
        ("Other model", "number"),
        ("Excess, points", "number"),
    ]);
    let partings = partings.rows(divergence.partings().map(parting));
    html!(
        "{}{}",
        ui::card("How far the gates narrow the model's choices", &basis, influences.or(Html::default())),
        ui::card("How often a new answer differs from the recorded one", &basis, partings.or(Html::default())),
    )
}
