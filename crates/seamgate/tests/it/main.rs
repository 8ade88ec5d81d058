//! The `seamgate` command, run as users run it. One binary, since each costs a link.
#![cfg(test)]

mod audit;
mod authoring;
mod check;
mod decide;
mod support;
