//! The catalog call that needs no handle.

use std::ffi::{c_char, c_int};

use super::boundary::guarded;
use super::convert::{Out, malloc_text, sd_id128_t};
use crate::host::catalog::{DEFAULT_DATABASE, lookup};

/// Gets the catalog's text for a message ID, with its placeholders left in, or returns `-ENOENT`.
/// Release the text with `free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn jk_sd_journal_get_catalog_for_message_id(
    id: sd_id128_t,
    ret: *mut *mut c_char,
) -> c_int {
    guarded(|| {
        // SAFETY: the module's pointer rules.
        let ret = unsafe { Out::required(ret) }?;
        ret.set(malloc_text(&lookup(DEFAULT_DATABASE.as_ref(), id.into())?)?);
        Ok(0)
    })
}
