#![cfg(test)]

mod archive;
mod commits;
mod crashes;
mod erase;
mod files;
mod history;
mod postgres;
mod support;
mod verify;
