//! The protocols, through the public interface.
#![cfg(test)]

mod streams;
