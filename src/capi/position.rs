//! Matching, seeking and stepping.

use std::ffi::{c_char, c_int, c_void};

use super::convert::{direction, match_bytes, sd_id128_t, text};
use super::handle::{act_on_journal, quickly, sd_journal, with_journal};
use crate::Direction;

/// Adds the match NAME=value; a size of 0 means that it ends with NUL. Matches for one field are
/// alternatives, and matches for different fields must all hold.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_add_match(
    j: *mut sd_journal,
    data: *const c_void,
    size: usize,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            journal.add_match(match_bytes(data, size)?)?;
            Ok(0)
        })
    }
}

/// Puts an OR between the matches before and after it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_add_disjunction(j: *mut sd_journal) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { act_on_journal(j, |journal| journal.add_disjunction()) }
}

/// Puts an AND, which binds less tightly than that OR, between the matches before and after it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_add_conjunction(j: *mut sd_journal) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { act_on_journal(j, |journal| journal.add_conjunction()) }
}

/// Removes all matches, and keeps the position.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_flush_matches(j: *mut sd_journal) {
    // SAFETY: the module's pointer rules.
    unsafe { act_on_journal(j, |journal| journal.flush_matches()) };
}

/// Goes before the first entry. After any seek there is no current entry until a step is made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_seek_head(j: *mut sd_journal) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { act_on_journal(j, |journal| journal.seek_head()) }
}

/// Goes past the last entry. sd_journal_next() then gives what is appended from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_seek_tail(j: *mut sd_journal) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { act_on_journal(j, |journal| journal.seek_tail()) }
}

/// Goes to a time in microseconds since the start of a boot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_seek_monotonic_usec(
    j: *mut sd_journal,
    boot_id: sd_id128_t,
    usec: u64,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { act_on_journal(j, |journal| journal.seek_monotonic(boot_id.into(), usec)) }
}

/// Goes to a time in microseconds since the epoch, assuming that the clock never went back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_seek_realtime_usec(j: *mut sd_journal, usec: u64) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { act_on_journal(j, |journal| journal.seek_realtime(usec)) }
}

/// Goes to a cursor. If its entry exists, the next step in either direction lands on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_seek_cursor(
    j: *mut sd_journal,
    cursor: *const c_char,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            journal.seek_cursor(text(cursor)?)?;
            Ok(0)
        })
    }
}

#[inline(always)]
unsafe fn step<const FORWARD: bool>(j: *mut sd_journal) -> c_int {
    #[inline(never)]
    unsafe extern "C" fn in_general<const FORWARD: bool>(j: *mut sd_journal) -> c_int {
        // SAFETY: the module's pointer rules.
        unsafe {
            with_journal(j, |journal| {
                Ok(journal.step_in_general(direction(FORWARD))?.into())
            })
        }
    }
    // SAFETY: the module's pointer rules.
    unsafe {
        quickly(j, |journal| {
            journal.step_quickly(direction(FORWARD)).then_some(1)
        })
        .unwrap_or_else(|| in_general::<FORWARD>(j))
    }
}

/// Steps to the next entry and returns 1, or returns 0 at the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_next(j: *mut sd_journal) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { step::<true>(j) }
}

/// Steps to the previous entry and returns 1, or returns 0 at the start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_previous(j: *mut sd_journal) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { step::<false>(j) }
}

/// Steps forwards from the head, backwards from the tail, and otherwise forwards if `advanced`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_step_one(j: *mut sd_journal, advanced: c_int) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            Ok(journal.step_one(direction(advanced != 0))?.into())
        })
    }
}

/// Makes up to `skip` steps forwards, and returns how many it made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_next_skip(j: *mut sd_journal, skip: u64) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            Ok(journal.skip(Direction::Forward, skip)? as c_int)
        })
    }
}

/// Makes up to `skip` steps backwards, and returns how many it made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_previous_skip(j: *mut sd_journal, skip: u64) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            Ok(journal.skip(Direction::Backward, skip)? as c_int)
        })
    }
}
