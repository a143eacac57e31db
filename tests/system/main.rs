//! Reading, proved against stock systemd: its writers, its library and its daemon.

#[path = "../support/mod.rs"]
mod support;

mod fixtures;
