//! What every entry point shares: the panic boundary and pointer conversion.

use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, Id128};

/// A 128-bit ID.
#[repr(C)]
#[derive(Clone, Copy)]
pub union sd_id128 {
    /// The ID in the order it is printed.
    pub bytes: [u8; 16],
    /// The same memory, for quick comparison.
    pub qwords: [u64; 2],
}

/// A 128-bit ID.
pub type sd_id128_t = sd_id128;

impl From<Id128> for sd_id128 {
    fn from(id: Id128) -> Self {
        Self { bytes: id.0 }
    }
}

impl From<sd_id128> for Id128 {
    fn from(id: sd_id128) -> Self {
        // SAFETY: both views cover the whole union, and every bit pattern is valid.
        Self(unsafe { id.bytes })
    }
}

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

/// A required string argument.
#[inline]
pub unsafe fn text<'a>(pointer: *const c_char) -> Result<&'a [u8], Errno> {
    // SAFETY: the module's pointer rules.
    unsafe { optional_text(pointer) }.ok_or(INVALID)
}

/// A string argument that may be NULL.
#[inline]
pub unsafe fn optional_text<'a>(pointer: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: not NULL, so NUL-terminated by the module's pointer rules.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_bytes())
}

/// A NUL-terminated copy that the caller releases with `free`.
#[inline]
pub fn malloc_text(bytes: &[u8]) -> Result<*mut c_char, Errno> {
    // SAFETY: the block is checked, and has room for the bytes and the NUL.
    unsafe {
        let copy = libc::malloc(bytes.len() + 1).cast::<u8>();
        if copy.is_null() {
            return Err(Errno(libc::ENOMEM));
        }
        copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        copy.add(bytes.len()).write(0);
        Ok(copy.cast())
    }
}

/// An array that the caller releases with `free`.
pub fn malloc_array<T>(items: impl ExactSizeIterator<Item = T>) -> Result<*mut T, Errno> {
    let len = items.len();
    // SAFETY: the block is checked, and at most `len` items are written to it.
    unsafe {
        let array = libc::calloc(len.max(1), size_of::<T>()).cast::<T>();
        if array.is_null() {
            return Err(Errno(libc::ENOMEM));
        }
        (0..len)
            .zip(items)
            .for_each(|(index, item)| array.add(index).write(item));
        Ok(array)
    }
}
