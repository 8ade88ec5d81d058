//! The same programs in Sprout, metered as always, and in Luau's interpreter with the barest fuel check.

use crate::timing::{report, side_by_side};
use anyhow::{Result, bail, ensure};
use mlua::chunk::Compiler;
use mlua::{Function, Lua, LuaOptions, StdLib, ffi};
use sprout::{Budget, Program, Progress, Run};
use std::ffi::c_int;
use std::sync::Arc;

/// A name, the program in Sprout and in Luau, and its value.
const WORK: [(&str, &str, &str, i64); 3] = [
    ("`fib(30)`", include_str!("../programs/fib.sprout"), include_str!("../programs/fib.luau"), 832_040),
    ("A loop of 10M steps", include_str!("../programs/loop.sprout"), include_str!("../programs/loop.luau"), 29_999_994),
    (
        "100k records built, filtered, summed",
        include_str!("../programs/records.sprout"),
        include_str!("../programs/records.luau"),
        4_950_000,
    ),
];

const SCRIPT: (&str, &str, i64) =
    (include_str!("../programs/script.sprout"), include_str!("../programs/script.luau"), 1_134);

pub fn run() -> Result<()> {
    for (work, ours, theirs, value) in WORK {
        let (program, lua) = (Arc::new(crate::compile(ours)?), luau()?);
        let function = lua.load(theirs).into_function()?;
        report(work, "Luau", side_by_side(|| run_sprout(program.clone(), value), || run_luau(&function, value))?);
    }
    let (ours, theirs, value) = SCRIPT;
    let fresh_luau = || {
        let lua = luau()?;
        run_luau(&lua.load(theirs).into_function()?, value)
    };
    let times = side_by_side(|| run_sprout(Arc::new(crate::compile(ours)?), value), fresh_luau)?;
    report("Compile and run a 20-line script in a fresh VM", "Luau", times);
    Ok(())
}

fn run_sprout(program: Arc<Program>, expected: i64) -> Result<()> {
    match Run::cycle(program, Budget::CYCLE).start() {
        Progress::Done(value) if value.parse() == Ok(expected) => Ok(()),
        other => bail!("Sprout gave {other:?}, not {expected}"),
    }
}

fn run_luau(function: &Function, expected: i64) -> Result<()> {
    let value: i64 = function.call(())?;
    ensure!(value == expected, "Luau gave {value}, not {expected}");
    Ok(())
}

/// Fully optimised, with only the library that the programs use. `Lua::set_interrupt` would cost it far more.
fn luau() -> Result<Lua> {
    static mut FUEL: i64 = i64::MAX;
    unsafe extern "C-unwind" fn burn(_: *mut ffi::lua_State, _: c_int) {
        // SAFETY: the benchmark has one thread.
        unsafe {
            FUEL -= 1;
            if FUEL < 0 {
                std::process::abort();
            }
        }
    }
    let lua = Lua::new_with(StdLib::TABLE, LuaOptions::new())?;
    lua.set_compiler(Compiler::new().set_optimization_level(2));
    // SAFETY: the state is live, and nothing else sets its interrupt.
    unsafe { lua.exec_raw::<()>((), |state| (*ffi::lua_callbacks(state)).interrupt = Some(burn))? };
    Ok(lua)
}
