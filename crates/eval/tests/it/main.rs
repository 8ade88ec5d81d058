//! The evaluation, with scripted generators and judges.
#![cfg(test)]

mod runs;
mod statistics;
