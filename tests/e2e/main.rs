//! The real binary, as its users meet it: through a pseudo-terminal, the command line, and loopback servers.
#![allow(clippy::unwrap_used, clippy::panic)]

mod adapting;
#[cfg(unix)]
mod attacking;
mod benchmarks;
mod commands;
#[cfg(unix)]
mod explaining;
mod exports;
mod figures;
mod finding;
mod hub;
mod inspecting;
mod judges;
mod keeping;
mod making;
mod operators;
#[cfg(unix)]
mod plugins;
mod real_data;
#[cfg(unix)]
mod review;
#[cfg(unix)]
mod rollouts;
#[cfg(unix)]
mod screens;
#[cfg(unix)]
mod searching;
mod servers;
mod shapes;
mod slices;
mod study;
mod support;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod terminal_manners;
mod tours;
