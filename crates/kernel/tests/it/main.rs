#![cfg(test)]

mod deployments;
mod facts;
mod gates;
mod governing;
mod limits;
mod support;
mod tickets;
