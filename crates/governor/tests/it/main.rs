//! The controller, through its public interface.
#![cfg(test)]

mod law;
mod shared;
