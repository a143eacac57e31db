//! The handle, and the checks that come before every use of it.

use std::ffi::{CString, c_int, c_void};
use std::os::fd::OwnedFd;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::boundary::{Errno, INVALID, guarded};
use super::extensions::journalkit_field;
use crate::SdJournal;
use crate::file::{Admission, admit_thread};

/// How many forks lie between the first process and this one. Far cheaper to check than the PID.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// An open journal.
pub struct sd_journal {
    pub(super) journal: SdJournal,
    forks: u32,
    admission: Admission,
    /// What is lent to the caller, until the next call of the same kind.
    pub(super) lent: Lent,
    /// Closed with the handle.
    pub(super) directory: Option<OwnedFd>,
}

#[derive(Default)]
pub(super) struct Lent {
    pub field_name: CString,
    pub file: CString,
    pub notice: [CString; 2],
    pub fields: Vec<journalkit_field>,
}

impl sd_journal {
    pub(super) fn new(journal: SdJournal) -> Box<Self> {
        static COUNT_FORKS: Once = Once::new();
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
        }
        // SAFETY: the handler is safe to run in a forked child, and the library is never unloaded.
        COUNT_FORKS.call_once(|| unsafe {
            libc::pthread_atfork(None, None, Some(in_child));
        });
        Box::new(Self {
            journal,
            forks: FORKS.load(Relaxed),
            admission: admit_thread(),
            lent: Lent::default(),
            directory: None,
        })
    }
}

/// The handle, unless it is NULL or another process's.
#[inline(always)]
pub(super) unsafe fn handle<'a>(j: *mut sd_journal) -> Result<&'a mut sd_journal, Errno> {
    // SAFETY: the module's pointer rules.
    let handle = unsafe { j.as_mut() }.ok_or(INVALID)?;
    if handle.forks != FORKS.load(Relaxed) {
        return Err(Errno(libc::ECHILD));
    }
    Ok(handle)
}

/// Runs the body of an entry point that takes a handle.
#[inline(always)]
pub(super) unsafe fn with_handle(
    j: *mut sd_journal,
    body: impl FnOnce(&mut sd_journal) -> Result<c_int, Errno>,
) -> c_int {
    guarded(|| {
        // SAFETY: the module's pointer rules.
        let handle = unsafe { handle(j) }?;
        handle.admission.renew();
        body(handle)
    })
}

/// As [`with_handle`], for a body that needs only the journal.
#[inline(always)]
pub(super) unsafe fn with_journal(
    j: *mut sd_journal,
    body: impl FnOnce(&mut SdJournal) -> Result<c_int, Errno>,
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe { with_handle(j, |handle| body(&mut handle.journal)) }
}

/// As [`with_journal`], for a call that cannot fail. It answers 0.
#[inline(always)]
pub(super) unsafe fn act_on_journal(
    j: *mut sd_journal,
    action: impl FnOnce(&mut SdJournal),
) -> c_int {
    // SAFETY: the module's pointer rules.
    unsafe {
        with_journal(j, |journal| {
            action(journal);
            Ok(0)
        })
    }
}

/// Where a result goes. It has the layout of a pointer, which may be NULL.
#[repr(transparent)]
pub(super) struct Out<T>(*mut T);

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
pub(super) struct PayloadOut(Out<*const c_void>, Out<usize>);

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
            self.set_address((payload.as_ptr().expose_provenance(), payload.len()))
        })
    }

    #[inline(always)]
    pub fn set_address(&self, (address, size): (usize, usize)) -> c_int {
        self.0.set(std::ptr::with_exposed_provenance(address));
        self.1.set(size);
        1
    }
}
