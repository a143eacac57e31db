//! The panic boundary, and errors on their way to C.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::Error;

/// A positive `errno` value on its way to the caller.
pub struct Errno(pub c_int);

impl From<Error> for Errno {
    #[cold]
    fn from(error: Error) -> Self {
        Self(error.errno())
    }
}

pub const INVALID: Errno = Errno(libc::EINVAL);

/// Runs the body of an entry point. Errors become `-errno`, and a panic `-ENOTRECOVERABLE`.
#[inline(always)]
pub fn guarded(body: impl FnOnce() -> Result<c_int, Errno>) -> c_int {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => value,
        Ok(Err(Errno(errno))) => -errno,
        Err(_) => -libc::ENOTRECOVERABLE,
    }
}
