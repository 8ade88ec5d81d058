#![cfg(test)]

mod agentdojo;
mod coding;
mod deployments;
mod facts;
mod gates;
mod governing;
mod limits;
mod origin;
mod support;
mod tickets;
