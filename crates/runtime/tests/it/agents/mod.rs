//! Programs, run durably on a simulated clock.

mod crashes;
mod effects;
mod lock;
mod patterns;
mod renewals;
mod rig;
mod simulation;
mod world;
