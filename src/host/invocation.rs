//! The ID that the service manager gives to each run of a unit.

#![allow(unsafe_code, reason = "libc has no wrappers for the keyring calls")]

use std::ffi::{c_char, c_long};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;
use std::{io, ptr};

use super::ids::{cached, usable};
use crate::{Error, Id128, Result};

/// View, read and search, for the possessor and the owner.
const READ_ONLY_PERMISSIONS: u32 = 0x0b0b_0000;

/// The ID of this run of the service, from `$INVOCATION_ID` or else the kernel keyring.
///
/// Fails with `ENXIO` outside a service.
///
/// ```
/// if let Ok(id) = journalkit::host::invocation_id() {
///     println!("_SYSTEMD_INVOCATION_ID={id}");
/// }
/// ```
pub fn invocation_id() -> Result<Id128> {
    static CACHE: OnceLock<Id128> = OnceLock::new();
    cached(&CACHE, || {
        usable(match super::trusted_variable("INVOCATION_ID") {
            Some(text) => Id128::parse(text.as_bytes()),
            None => from_keyring()?,
        })
    })
}

fn from_keyring() -> Result<Option<Id128>> {
    let (kind, name) = (c"user".as_ptr(), c"invocation_id".as_ptr());
    // SAFETY: both strings end in NUL, and the third may be NULL.
    let found =
        unsafe { libc::syscall(libc::SYS_request_key, kind, name, ptr::null::<c_char>(), 0) };
    let key = checked(found).map_err(|error| match error.raw_os_error() {
        Some(libc::ENOKEY) => Error::os(libc::ENXIO, "this process is not part of a service"),
        _ => error.into(),
    })?;

    // "type;uid;gid;permissions;name". Only a key that the service could not forge counts.
    let mut description = [0; 128];
    query_key(libc::KEYCTL_DESCRIBE, key, &mut description)?;
    let permissions = String::from_utf8_lossy(&description)
        .strip_prefix("user;0;0;")
        .and_then(|rest| u32::from_str_radix(rest.split(';').next()?, 16).ok());
    if permissions.is_none_or(|bits| bits & !READ_ONLY_PERMISSIONS != 0) {
        return Err(Error::os(
            libc::EPERM,
            "the invocation ID's key is not root's alone",
        ));
    }

    let mut id = Id128::NULL;
    let size = query_key(libc::KEYCTL_READ, key, &mut id.0)?;
    Ok((size == 16).then_some(id))
}

/// Returns the size of the whole answer, which may exceed the buffer's.
fn query_key(operation: u32, key: c_long, buffer: &mut [u8]) -> io::Result<c_long> {
    let (start, size) = (buffer.as_mut_ptr(), buffer.len());
    // SAFETY: the kernel writes at most `size` bytes.
    checked(unsafe { libc::syscall(libc::SYS_keyctl, operation, key, start, size) })
}

fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}
