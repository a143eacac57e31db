//! The catalog call that needs no handle.

use std::ffi::{c_char, c_int};

use super::boundary::{INVALID, guarded, malloc_text, sd_id128_t};
use crate::host::catalog::{DEFAULT_DATABASE, lookup};

/// Gets the catalog's text for a message ID, with its placeholders left in, or returns `-ENOENT`.
/// Release the text with `free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_get_catalog_for_message_id(
    id: sd_id128_t,
    ret: *mut *mut c_char,
) -> c_int {
    guarded(|| {
        if ret.is_null() {
            return Err(INVALID);
        }
        let text = malloc_text(&lookup(DEFAULT_DATABASE.as_ref(), id.into())?)?;
        // SAFETY: not NULL, so valid by the module's pointer rules.
        unsafe { ret.write(text) };
        Ok(0)
    })
}
