//! Questions about the whole journal. Matches do not apply, and the position stays.

use std::ffi::{c_char, c_int, c_void};

use super::boundary::{Errno, INVALID, guarded};
use super::convert::{Out, PayloadOut, c_text, sd_id128_t, text};
use super::handle::{act_on_journal, sd_journal, with_handle, with_journal};
use crate::{Result, SdJournal};

/// libsystemd answers two questions without checking whose handle it is.
unsafe fn ask_even_after_fork(j: *mut sd_journal, question: fn(&SdJournal) -> bool) -> c_int {
    // SAFETY: the module's pointer rules.
    guarded(|| Ok(question(&unsafe { j.as_ref() }.ok_or(INVALID)?.journal).into()))
}

/// Stores a span of time, or `otherwise` twice, and answers whether there is one.
unsafe fn cutoff(
    from: *mut u64,
    to: *mut u64,
    otherwise: u64,
    span: impl FnOnce() -> Result<Option<(u64, u64)>>,
) -> Result<c_int, Errno> {
    if from == to {
        return Err(INVALID);
    }
    let span = span()?;
    // SAFETY: the module's pointer rules.
    unsafe {
        Out::optional(from).set(span.map_or(otherwise, |(from, _)| from));
        Out::optional(to).set(span.map_or(otherwise, |(_, to)| to));
    }
    Ok(span.is_some().into())
}

/// Gets the first and last realtime and returns 1, or returns 0 if there is no entry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_get_cutoff_realtime_usec(
    j: *mut sd_journal,
    from: *mut u64,
    to: *mut u64,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            cutoff(from, to, 0, || journal.get_cutoff_realtime_usec())
        })
    }
}

/// Gets the first and last monotonic time of a boot and returns 1, or returns 0 if it has no entry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_get_cutoff_monotonic_usec(
    j: *mut sd_journal,
    boot_id: sd_id128_t,
    from: *mut u64,
    to: *mut u64,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            cutoff(from, to, u64::MAX, || {
                journal.get_cutoff_monotonic_usec(boot_id.into())
            })
        })
    }
}

/// Gets the disk space that the open files take. The sum may be a second old.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_get_usage(j: *mut sd_journal, ret_bytes: *mut u64) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            Out::required(ret_bytes)?.set(journal.get_usage());
            Ok(0)
        })
    }
}

/// Chooses the field whose distinct values are enumerated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_query_unique(
    j: *mut sd_journal,
    field: *const c_char,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            journal.query_unique(text(field)?)?;
            Ok(0)
        })
    }
}

/// Gets the next distinct NAME=value and returns 1, or returns 0 after the last. The data is valid
/// until the next call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_enumerate_unique(
    j: *mut sd_journal,
    ret_data: *mut *const c_void,
    ret_size: *mut usize,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            Ok(PayloadOut::required(ret_data, ret_size)?.set(journal.enumerate_unique()?))
        })
    }
}

/// As sd_journal_enumerate_unique(), but passes over values that are too large or of an unknown kind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_enumerate_available_unique(
    j: *mut sd_journal,
    ret_data: *mut *const c_void,
    ret_size: *mut usize,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            Ok(
                PayloadOut::required(ret_data, ret_size)?
                    .set(journal.enumerate_available_unique()?),
            )
        })
    }
}

/// Makes the enumeration of distinct values start over.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_restart_unique(j: *mut sd_journal) {
    // SAFETY: the module's pointer rules.
    unsafe { act_on_journal(j, |journal| journal.restart_unique()) };
}

/// Gets the next distinct field name and returns 1, or returns 0 after the last. The name is valid
/// until the next call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_enumerate_fields(
    j: *mut sd_journal,
    ret: *mut *const c_char,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_handle(j, |handle| {
            let ret = Out::required(ret)?;
            let Some(name) = handle.journal.enumerate_field()? else {
                return Ok(0);
            };
            handle.lent.field_name = c_text(name);
            ret.set(handle.lent.field_name.as_ptr());
            Ok(1)
        })
    }
}

/// Makes the enumeration of field names start over.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_restart_fields(j: *mut sd_journal) {
    // SAFETY: the module's pointer rules.
    unsafe { act_on_journal(j, |journal| journal.restart_fields()) };
}

/// Returns 1 if a file was ever opened by a path under /run, and 0 if not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_has_runtime_files(j: *mut sd_journal) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { ask_even_after_fork(j, SdJournal::has_runtime_files) }
}

/// Returns 1 if a file was ever opened by a path under /var, and 0 if not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_has_persistent_files(j: *mut sd_journal) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { ask_even_after_fork(j, SdJournal::has_persistent_files) }
}
