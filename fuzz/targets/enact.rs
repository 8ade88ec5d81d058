//! Code is enacted, spliced and enacted again. The operator's value still refuses, and a restart loses nothing.
//! The input is the code, the tokens to replace and their replacement, with `~` between them.
#![no_main]

use std::sync::{Arc, LazyLock};

use seamgate_fuzz::{compile, cycle};
use sprout::{Inputs, NoHost, Program, Vm};

const OPERATOR: &str = r#"
tool pay (amount: int) -> json : -
fn cap () -> int = 100
fn free (n: int) -> int = n
value small on pay (amount: int) = amount < cap() else refuse "Too much."
verb #PAY (amount: int) -> nil : - = ( cap-pay amount ; ! )
template spend (amount: int) = ( checkpoint ; #PAY amount )
written: code = cap-ask "code"
old: str = cap-ask "old"
new: code = cap-ask "new"
[enact(written), enact(must(splice(written, replace(old, new), insert-after(1, new))))]
"#;

static PROGRAM: LazyLock<Arc<Program>> = LazyLock::new(|| compile(OPERATOR).unwrap().into());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let installed = cycle(PROGRAM.clone(), &text.split('~').collect::<Vec<_>>());
    let (program, left_out) = PROGRAM.with_installed(&installed);
    assert_eq!(left_out, []);
    let pay = program.tool("pay").unwrap();
    let (arguments, small) = (pay.arguments(r#"{"amount": 100}"#).unwrap(), &pay.values[0]);
    let condition = program.values()[small.index].condition;
    assert_eq!(Vm::new().test(&program, condition, Inputs::call(small, &arguments), &mut NoHost), Ok(false));
});
