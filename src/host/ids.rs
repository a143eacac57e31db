//! The IDs of this machine and this boot, and IDs derived from them.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::{Error, Id128, Result};

const PLAIN_LENGTH: usize = 32;
const UUID_LENGTH: usize = 36;

/// Linux's values. Other systems lack these names, and have no journald to agree with.
#[cfg(not(target_os = "linux"))]
mod errno {
    pub use libc::{EINVAL as EUCLEAN, ENOENT as ENOMEDIUM, ENOENT as ENOPKG};
}
#[cfg(target_os = "linux")]
use libc as errno;

/// The ID in `/etc/machine-id`, read once.
///
/// ```no_run
/// println!("/var/log/journal/{}", journalkit::host::machine_id()?);
/// # Ok::<(), journalkit::Error>(())
/// ```
pub fn machine_id() -> Result<Id128> {
    static CACHE: OnceLock<Id128> = OnceLock::new();
    cached(&CACHE, || read_id("/etc/machine-id", PLAIN_LENGTH))
}

/// The ID of the running boot, read once.
///
/// ```no_run
/// println!("_BOOT_ID={}", journalkit::host::boot_id()?);
/// # Ok::<(), journalkit::Error>(())
/// ```
pub fn boot_id() -> Result<Id128> {
    static CACHE: OnceLock<Id128> = OnceLock::new();
    cached(&CACHE, || {
        read_id("/proc/sys/kernel/random/boot_id", UUID_LENGTH).map_err(|error| {
            if error.errno() == libc::ENOENT && !Path::new("/proc/self").exists() {
                Error::os(libc::ENOSYS, "/proc is not mounted")
            } else {
                error
            }
        })
    })
}

/// A new random ID, which is also a version 4 UUID.
///
/// ```
/// use journalkit::host::random_id;
/// assert_ne!(random_id()?, random_id()?);
/// # Ok::<(), journalkit::Error>(())
/// ```
#[cfg(target_os = "linux")]
pub fn random_id() -> Result<Id128> {
    use rustix::rand::{GetRandomFlags, getrandom};
    let mut bytes = [0; 16];
    // Requests of up to 256 bytes are never answered in part.
    rustix::io::retry_on_intr(|| getrandom(&mut bytes, GetRandomFlags::empty()))?;
    Ok(as_uuid_v4(bytes))
}

/// An ID that is stable for one application and reveals nothing about `base`.
///
/// Fails with `ENXIO` if `application` is all zeros.
///
/// ```
/// use journalkit::{Id128, host::app_specific_id};
/// let (machine, ours, theirs) = (Id128([1; 16]), Id128([2; 16]), Id128([3; 16]));
/// assert_ne!(app_specific_id(machine, ours)?, app_specific_id(machine, theirs)?);
/// # Ok::<(), journalkit::Error>(())
/// ```
pub fn app_specific_id(base: Id128, application: Id128) -> Result<Id128> {
    if application.is_null() {
        return Err(Error::os(libc::ENXIO, "the application ID is all zeros"));
    }
    let mac = Hmac::<Sha256>::new_from_slice(&base.0).expect("HMAC takes a key of any length");
    let digest = mac.chain_update(application.0).finalize().into_bytes();
    Ok(as_uuid_v4(std::array::from_fn(|at| digest[at])))
}

fn as_uuid_v4(mut bytes: [u8; 16]) -> Id128 {
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Id128(bytes)
}

/// Failures are not remembered: early in boot, an ID may appear later.
pub(super) fn cached(
    cache: &OnceLock<Id128>,
    read: impl FnOnce() -> Result<Id128>,
) -> Result<Id128> {
    match cache.get() {
        Some(&id) => Ok(id),
        None => read().map(|id| *cache.get_or_init(|| id)),
    }
}

/// Refuses text that did not parse, and the all-zero ID.
pub(super) fn usable(id: Option<Id128>) -> Result<Id128> {
    match id {
        None => Err(Error::os(errno::EUCLEAN, "the ID is malformed")),
        Some(Id128::NULL) => Err(Error::os(errno::ENOMEDIUM, "no ID is set")),
        Some(id) => Ok(id),
    }
}

fn read_id(path: &str, length: usize) -> Result<Id128> {
    let read = || {
        let mut text = Vec::with_capacity(64);
        File::open(path)?.take(63).read_to_end(&mut text)?;
        match text.strip_suffix(b"\n").unwrap_or(&text) {
            _ if text.is_empty() => usable(Some(Id128::NULL)),
            b"uninitialized" => Err(Error::os(errno::ENOPKG, "the ID is not initialized yet")),
            line => usable(Id128::parse(line).filter(|_| line.len() == length)),
        }
    };
    read().map_err(|error| error.in_file(Path::new(path)))
}
