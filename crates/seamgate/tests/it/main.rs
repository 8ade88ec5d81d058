//! The `seamgate` command, run as users run it. One binary, since each costs a link.
#![cfg(test)]

mod agent;
mod approvals;
mod audit;
mod authoring;
mod browsing;
mod certifying;
mod check;
mod console;
mod decide;
mod drafting;
mod evidence;
mod format;
mod formatting;
mod gateway;
mod governor;
mod hooks;
mod hosting_agents;
mod keeping;
mod manual;
mod mcp;
mod measuring;
mod mixed;
mod operator_api;
mod overseeing;
mod overseen_gateway;
mod postgres;
mod programs;
mod provider;
mod settings;
mod stops;
mod support;
mod telemetry;
