//! Arguments from C, and results to it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use super::boundary::{Errno, INVALID};
use crate::{Direction, Id128};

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

/// A match argument. A size of 0 or `SIZE_MAX` means that it ends with NUL.
pub unsafe fn match_bytes<'a>(data: *const c_void, size: usize) -> Result<&'a [u8], Errno> {
    // SAFETY: the module's pointer rules.
    unsafe {
        match size {
            0 | usize::MAX => text(data.cast()),
            _ if data.is_null() => Err(INVALID),
            _ => Ok(std::slice::from_raw_parts(data.cast(), size)),
        }
    }
}

pub fn direction(forward: bool) -> Direction {
    if forward {
        Direction::Forward
    } else {
        Direction::Backward
    }
}

/// A copy to lend. A name, a path or a message has no NUL in it.
pub fn c_text(bytes: impl Into<Vec<u8>>) -> CString {
    CString::new(bytes).unwrap_or_default()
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

/// A text that is written in place, and that the caller releases with `free`.
#[inline(always)]
pub fn malloc_filled<const N: usize>(
    fill: impl FnOnce(&mut [u8; N]),
) -> Result<*mut c_char, Errno> {
    // SAFETY: the block is checked, and initialised before it is borrowed.
    unsafe {
        let block = libc::malloc(N).cast::<[u8; N]>();
        if block.is_null() {
            return Err(Errno(libc::ENOMEM));
        }
        // Zeros would be turned into `calloc`, which has no fast path in glibc.
        block.write([b' '; N]);
        fill(&mut *block);
        Ok(block.cast())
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

/// Where a result goes. It has the layout of a pointer, which may be NULL.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    /// An output that the caller may leave out.
    #[inline(always)]
    pub unsafe fn optional(pointer: *mut T) -> Self {
        Self(pointer)
    }

    /// An output that must be there.
    #[inline(always)]
    pub unsafe fn required(pointer: *mut T) -> Result<Self, Errno> {
        if pointer.is_null() {
            Err(INVALID)
        } else {
            Ok(Self(pointer))
        }
    }

    #[inline(always)]
    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    #[inline(always)]
    pub fn set(&self, value: T) {
        if self.is_wanted() {
            // SAFETY: not NULL, so valid, as the constructors' callers promise.
            unsafe { self.0.write(value) };
        }
    }
}

/// The two outputs of a call that lends a payload.
pub struct PayloadOut(Out<*const c_void>, Out<usize>);

impl PayloadOut {
    #[inline(always)]
    pub unsafe fn optional(data: *mut *const c_void, size: *mut usize) -> Self {
        // SAFETY: the module's pointer rules.
        unsafe { Self(Out::optional(data), Out::optional(size)) }
    }

    #[inline(always)]
    pub unsafe fn required(data: *mut *const c_void, size: *mut usize) -> Result<Self, Errno> {
        // SAFETY: the module's pointer rules.
        unsafe { Ok(Self(Out::required(data)?, Out::required(size)?)) }
    }

    /// Lends `payload`, if there is one, and answers 1 or 0.
    #[inline(always)]
    pub fn set(&self, payload: Option<&[u8]>) -> c_int {
        payload.map_or(0, |payload| {
            self.0.set(payload.as_ptr().cast());
            self.1.set(payload.len());
            1
        })
    }
}
