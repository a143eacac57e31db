//! `sd_id128_*`: printing, parsing and obtaining 128-bit IDs.

use std::ffi::{c_char, c_int};

use super::boundary::{INVALID, guarded};
use super::convert::{Out, sd_id128_t, text};
use crate::{Id128, Result, host};

/// Writes `id` as 32 hex digits and a NUL to `s`, which has `SD_ID128_STRING_MAX` bytes.
/// Returns `s`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_to_string(id: sd_id128_t, s: *mut c_char) -> *mut c_char {
    // SAFETY: the module's pointer rules.
    unsafe { write_groups(id.into(), &[32], s) }
}

/// Writes `id` as a dashed UUID and a NUL to `s`, which has `SD_ID128_UUID_STRING_MAX` bytes.
/// Returns `s`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_to_uuid_string(id: sd_id128_t, s: *mut c_char) -> *mut c_char {
    // SAFETY: the module's pointer rules.
    unsafe { write_groups(id.into(), &[8, 4, 4, 4, 12], s) }
}

/// Parses 32 hex digits or a dashed UUID. `ret` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_from_string(s: *const c_char, ret: *mut sd_id128_t) -> c_int {
    guarded(|| {
        // SAFETY: the module's pointer rules.
        unsafe {
            let id = Id128::parse(text(s)?).ok_or(INVALID)?;
            Ok(store(ret, || Ok(id)))
        }
    })
}

/// Returns 1 if `s` spells `id`, 0 if it is NULL or another ID, and `-EINVAL` if it is malformed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_string_equal(s: *const c_char, id: sd_id128_t) -> c_int {
    if s.is_null() {
        return 0;
    }
    // SAFETY: the module's pointer rules.
    guarded(|| Ok((Id128::parse(unsafe { text(s) }?).ok_or(INVALID)? == id.into()).into()))
}

/// Makes a random ID, which is also a version 4 UUID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_randomize(ret: *mut sd_id128_t) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { store_required(ret, host::random_id) }
}

/// Gets the ID in `/etc/machine-id`. `ret` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_get_machine(ret: *mut sd_id128_t) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { store(ret, host::machine_id) }
}

/// Gets the ID of the running boot. `ret` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_get_boot(ret: *mut sd_id128_t) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { store(ret, host::boot_id) }
}

/// Gets the ID of this run of the service, or returns `-ENXIO` outside one. `ret` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_get_invocation(ret: *mut sd_id128_t) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { store(ret, host::invocation_id) }
}

/// Derives an ID that is stable for `app_id` and reveals nothing about `base`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_get_app_specific(
    base: sd_id128_t,
    app_id: sd_id128_t,
    ret: *mut sd_id128_t,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { store_required(ret, || host::app_specific_id(base.into(), app_id.into())) }
}

/// Derives an ID for `app_id` from the machine's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_get_machine_app_specific(
    app_id: sd_id128_t,
    ret: *mut sd_id128_t,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        store_required(ret, || {
            host::app_specific_id(host::machine_id()?, app_id.into())
        })
    }
}

/// Derives an ID for `app_id` from the running boot's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_get_boot_app_specific(
    app_id: sd_id128_t,
    ret: *mut sd_id128_t,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        store_required(ret, || {
            host::app_specific_id(host::boot_id()?, app_id.into())
        })
    }
}

/// Derives an ID for `app_id` from that of this run of the service.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_id128_get_invocation_app_specific(
    app_id: sd_id128_t,
    ret: *mut sd_id128_t,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        store_required(ret, || {
            host::app_specific_id(host::invocation_id()?, app_id.into())
        })
    }
}

/// Writes the hex digits in groups of these sizes, with dashes between and a NUL after.
unsafe fn write_groups(id: Id128, sizes: &[usize], s: *mut c_char) -> *mut c_char {
    if !s.is_null() {
        let hex = id.to_hex();
        let (mut rest, mut out) = (&hex[..], s.cast::<u8>());
        for &size in sizes {
            let group;
            (group, rest) = rest.split_at(size);
            // SAFETY: the caller gives room for every digit, and one byte after each group.
            unsafe {
                out.copy_from_nonoverlapping(group.as_ptr(), size);
                out.add(size).write(if rest.is_empty() { 0 } else { b'-' });
                out = out.add(size + 1);
            }
        }
    }
    s
}

unsafe fn store(ret: *mut sd_id128_t, get: impl FnOnce() -> Result<Id128>) -> c_int {
    guarded(|| {
        // SAFETY: the module's pointer rules.
        unsafe { Out::optional(ret) }.set(get()?.into());
        Ok(0)
    })
}

unsafe fn store_required(ret: *mut sd_id128_t, get: impl FnOnce() -> Result<Id128>) -> c_int {
    guarded(|| {
        // SAFETY: the module's pointer rules.
        unsafe { Out::required(ret) }?.set(get()?.into());
        Ok(0)
    })
}
