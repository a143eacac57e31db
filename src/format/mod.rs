//! What do these bytes mean?

mod id;

pub use id::Id128;
