//! Reads systemd journal files.

mod error;
mod format;
pub mod host;

#[cfg(all(feature = "capi", target_os = "linux"))]
mod capi;

pub use error::{Error, ErrorKind, Result};
pub use format::Id128;
