//! What the test binaries and the benchmark share: making, finding and damaging journals.

// Each binary uses a different part.
#![allow(dead_code)]

pub mod export;
pub mod fixtures;
pub mod image;
pub mod invent;
pub mod process;
pub mod settings;
pub mod writer;
