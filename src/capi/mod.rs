//! The C ABI: pointers in, pointers out, and the panic boundary. No logic lives here.
//!
//! Pointer rules, for every function: each pointer argument is NULL or valid for what the C
//! declaration says, strings end in NUL, and a handle is used by one thread at a time.
//!
//! Functions are named `jk_NAME`; the build script exports them as `NAME` with a symbol version.

#![allow(unsafe_code, non_camel_case_types)]
#![allow(
    clippy::missing_safety_doc,
    reason = "the rules are stated once, above"
)]

mod boundary;
mod catalog;
mod entry;
mod explore;
mod extensions;
mod handle;
mod id128;
mod open;
mod position;
mod printf;
mod query;
mod send;
mod verify;
mod watch;

std::arch::global_asm!(include_str!(concat!(env!("OUT_DIR"), "/hidden.s")));
