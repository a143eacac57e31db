//! The calls that write to journald. Those that take a format start in variadics.c.

use std::ffi::{CStr, c_char, c_int};
use std::os::fd::IntoRawFd;
use std::{io, ptr, slice};

use libc::iovec;

use super::boundary::{Errno, INVALID, guarded};
use super::convert::{optional_text, text};
use super::printf::{After, Arguments, Fields, preserving_errno, take_format};
use crate::host::{self, Stream};

/// The longest text of `sd_journal_print`, plus one.
const PRINT_LIMIT: usize = (1 << 20) - b"MESSAGE=".len();

/// Where a call was made. The file and line come with their field names; the function does not.
#[repr(C)]
pub struct Location {
    file: *const c_char,
    line: *const c_char,
    func: *const c_char,
}

/// Sends one entry of `n` fields, each `NAME=value`. Values may hold any bytes.
/// Safe to call in a signal handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_sendv(iov: *const iovec, n: c_int) -> c_int {
    // SAFETY: the module's pointer rules.
    sending(|| deliver(unsafe { vector_fields(iov, n) }?))
}

/// What the `sd_journal_sendv` macro calls, to add the place in the source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_sendv_with_location(
    file: *const c_char,
    line: *const c_char,
    func: *const c_char,
    iov: *const iovec,
    n: c_int,
) -> c_int {
    // SAFETY: the module's pointer rules.
    sending(|| unsafe {
        let mut place = Fields::default();
        push_location(&mut place, &Location { file, line, func })?;
        deliver(vector_fields(iov, n)?.chain(place.iter()))
    })
}

/// Logs `message` and the description of `errno`, at priority 3. `message` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_perror(message: *const c_char) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { send_errno(ptr::null(), message) }
}

/// What the `sd_journal_perror` macro calls, to add the place in the source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_perror_with_location(
    file: *const c_char,
    line: *const c_char,
    func: *const c_char,
    message: *const c_char,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { send_errno(&Location { file, line, func }, message) }
}

/// Returns a descriptor on which each line becomes an entry. With `level_prefix`, a line may
/// set its priority by starting with, say, `<3>`. The caller closes the descriptor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_stream_fd(
    identifier: *const c_char,
    priority: c_int,
    level_prefix: c_int,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        jk_sd_journal_stream_fd_with_namespace(ptr::null(), identifier, priority, level_prefix)
    }
}

/// Like `sd_journal_stream_fd`, to the journal namespace `name_space` unless that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_stream_fd_with_namespace(
    name_space: *const c_char,
    identifier: *const c_char,
    priority: c_int,
    level_prefix: c_int,
) -> c_int {
    sending(|| {
        // SAFETY: the module's pointer rules.
        let (namespace, identifier) =
            unsafe { (optional_text(name_space), optional_text(identifier)) };
        let stream = Stream {
            identifier: identifier.unwrap_or_default(),
            priority: priority.try_into().map_err(|_| INVALID)?,
            level_prefix: level_prefix != 0,
            namespace,
        };
        Ok(stream.connect_with_any_identifier()?.into_raw_fd())
    })
}

/// The body of `sd_journal_print` and its variants.
#[unsafe(no_mangle)]
unsafe extern "C" fn jk_print_format(
    priority: c_int,
    at: *const Location,
    format: *const c_char,
    args: Arguments,
) -> c_int {
    sending(|| {
        if !(0..=7).contains(&priority) || format.is_null() {
            return Err(INVALID);
        }
        let mut fields = Fields::default();
        // SAFETY: the module's pointer rules; the arguments fit the format, as for printf.
        unsafe {
            let format = CStr::from_ptr(format);
            if fields.push_formatted(b"MESSAGE=", format, args, PRINT_LIMIT, After::Anywhere)? == 0
            {
                return Ok(0);
            }
            fields.push(&[b"PRIORITY=", &[b'0' + priority as u8]]);
            push_location(&mut fields, at)?;
        }
        deliver(fields.iter())
    })
}

/// The body of `sd_journal_send` and its variant.
#[unsafe(no_mangle)]
unsafe extern "C" fn jk_send_formats(
    at: *const Location,
    mut format: *const c_char,
    args: Arguments,
) -> c_int {
    sending(|| {
        let mut fields = Fields::default();
        // SAFETY: the module's pointer rules; each format's arguments follow it, and NULL ends all.
        unsafe {
            push_location(&mut fields, at)?;
            while !format.is_null() {
                fields.push_formatted(
                    b"",
                    CStr::from_ptr(format),
                    args,
                    usize::MAX,
                    After::NextFormat,
                )?;
                format = take_format(args);
            }
        }
        deliver(fields.iter())
    })
}

unsafe fn send_errno(at: *const Location, message: *const c_char) -> c_int {
    let errno = io::Error::last_os_error().raw_os_error().unwrap_or(0);
    sending(|| {
        let mut fields = Fields::default();
        let mut description = [0u8; 256];
        // SAFETY: the module's pointer rules; `strerror_r` stays within the size it is given.
        let message = unsafe {
            push_location(&mut fields, at)?;
            libc::strerror_r(errno, description.as_mut_ptr().cast(), description.len());
            optional_text(message).unwrap_or_default()
        };
        let separator: &[u8] = if message.is_empty() { b"" } else { b": " };
        fields.push(&[b"PRIORITY=3"]);
        fields.push(&[
            b"MESSAGE=",
            message,
            separator,
            crate::format::before_nul(&description),
        ]);
        fields.push(&[b"ERRNO=", errno.to_string().as_bytes()]);
        deliver(fields.iter())
    })
}

/// Adds nothing for a NULL location.
unsafe fn push_location(fields: &mut Fields, at: *const Location) -> Result<(), Errno> {
    // SAFETY: the module's pointer rules.
    unsafe {
        if let Some(at) = at.as_ref() {
            fields.push(&[text(at.file)?]);
            fields.push(&[text(at.line)?]);
            fields.push(&[b"CODE_FUNC=", text(at.func)?]);
        }
    }
    Ok(())
}

unsafe fn vector_fields<'a>(
    iov: *const iovec,
    n: c_int,
) -> Result<impl Iterator<Item = &'a [u8]> + Clone, Errno> {
    if iov.is_null() || n <= 0 {
        return Err(INVALID);
    }
    // SAFETY: not NULL, so `n` items by the module's pointer rules.
    let items: &'a [iovec] = unsafe { slice::from_raw_parts(iov, n as usize) };
    if items.iter().any(|item| item.iov_base.is_null()) {
        return Err(INVALID);
    }
    // SAFETY: likewise for each item.
    Ok(items
        .iter()
        .map(|item| unsafe { slice::from_raw_parts(item.iov_base.cast(), item.iov_len) }))
}

fn deliver<'a>(fields: impl Iterator<Item = &'a [u8]> + Clone) -> Result<c_int, Errno> {
    host::send(fields).map_err(|error| Errno(error.raw_os_error().unwrap_or(libc::EIO)))?;
    Ok(0)
}

/// Logging must not disturb the `errno` that the caller is about to report.
fn sending(body: impl FnOnce() -> Result<c_int, Errno>) -> c_int {
    preserving_errno(|| guarded(body))
}
