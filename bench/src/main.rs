//! Times the kernel and the VM beside their peers, in one process. `bench/run` calls it.

mod decision;
mod history;
mod origin;
mod timing;
mod vm;

use anyhow::{Result, anyhow, bail};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn compile(source: &str) -> Result<sprout::Program> {
    sprout::compile("bench.sprout", source, &mut |_, _| Err("no imports".into())).map_err(|unmet| anyhow!("{unmet:#?}"))
}

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("decision") => decision::run(),
        Some("history") => history::run(),
        Some("origin") => origin::run(),
        Some("vm") => vm::run(),
        _ => bail!("usage: seamgate-bench decision|history|origin|vm"),
    }
}
