//! Verification.

use std::ffi::{OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

use super::boundary::guarded;
use super::convert::{Out, malloc_text, optional_text};
use crate::{Error, Result, VerificationKey, Verified, Verifier};

/// Flag for journalkit_verify_file: also prove the indexes exact. Nobody may be writing the file.
pub const JOURNALKIT_VERIFY_INDEX: c_int = 1;

/// What verification found. Times are realtimes, and 0 where there is none.
#[repr(C)]
pub struct journalkit_verification {
    /// The number of entries.
    pub entries: u64,
    /// The entries that no authenticated seal covers.
    pub unsealed_entries: u64,
    /// The time of the first entry.
    pub first_usec: u64,
    /// The time of the last entry.
    pub last_usec: u64,
    /// The end of the last authenticated seal's epoch.
    pub sealed_until_usec: u64,
    /// After a failure, the offset of the fault, or UINT64_MAX if it has none.
    pub fault_offset: u64,
    /// After a failure, the file, the cause and the offset in words; else NULL. Release it with free.
    pub message: *mut c_char,
}

/// Checks a journal file, and its seals too unless key is NULL. Returns 0 if it passes, -EBADMSG
/// at the first fault, or another negative errno value if it cannot be checked. ret may be NULL,
/// and is filled in either way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn journalkit_verify_file(
    path: *const c_char,
    key: *const c_char,
    flags: c_int,
    ret: *mut journalkit_verification,
) -> c_int {
    guarded(|| {
        // SAFETY: the module's pointer rules.
        let (path, key, ret) =
            unsafe { (optional_text(path), optional_text(key), Out::optional(ret)) };
        let outcome = verify(path, key, flags);
        if ret.is_wanted() {
            ret.set(journalkit_verification::of(&outcome));
        }
        outcome?;
        Ok(0)
    })
}

fn verify(path: Option<&[u8]>, key: Option<&[u8]>, flags: c_int) -> Result<Verified> {
    let path = path.ok_or_else(|| Error::invalid("the path is NULL"))?;
    if flags & !JOURNALKIT_VERIFY_INDEX != 0 {
        return Err(Error::invalid("a flag is unknown"));
    }
    let key = key.map(|key| String::from_utf8_lossy(key).parse::<VerificationKey>());
    Verifier::default()
        .key(key.transpose()?.as_ref())
        .strict_index(flags & JOURNALKIT_VERIFY_INDEX != 0)
        .verify(OsStr::from_bytes(path))
}

impl journalkit_verification {
    fn of(outcome: &Result<Verified>) -> Self {
        let (verified, error) = (outcome.clone().unwrap_or_default(), outcome.as_ref().err());
        let message = error.and_then(|error| malloc_text(error.to_string().as_bytes()).ok());
        let (first_usec, last_usec) = verified.span.unwrap_or_default();
        Self {
            entries: verified.entries,
            unsealed_entries: verified.unsealed_entries,
            first_usec,
            last_usec,
            sealed_until_usec: verified.sealed_until.unwrap_or(0),
            fault_offset: error.and_then(Error::offset).unwrap_or(u64::MAX),
            message: message.unwrap_or_default(),
        }
    }
}
