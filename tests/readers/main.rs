//! The readers on committed fixtures. With the feature `system-tests`, the tests that take an
//! `Api` run through the C library too.

#[path = "../support/mod.rs"]
mod support;

mod compression;
mod contracts;
mod recovery;
mod salvage;
