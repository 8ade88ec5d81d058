#![cfg(test)]

mod loading;
mod shared;
