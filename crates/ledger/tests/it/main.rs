#![cfg(test)]

mod commits;
mod files;
mod history;
mod support;
