#![cfg(test)]

mod deployments;
mod facts;
mod gates;
mod limits;
mod support;
mod tickets;
