//! The built-in appraiser, through its public interface.
#![cfg(test)]

mod reading;
mod shared;
