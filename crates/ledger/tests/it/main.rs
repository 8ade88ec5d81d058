#![cfg(test)]

mod archive;
mod commits;
mod crashes;
mod erase;
mod files;
mod history;
mod support;
mod verify;
