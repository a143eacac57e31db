//! Survives files that shrink while they are mapped.
//!
//! Touching a page past the end of a file raises SIGBUS. The handler maps zeros over the rest of
//! that mapping, which the reader then meets as ordinary damage. Every other SIGBUS goes where it
//! went before.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{
    AtomicBool, AtomicUsize,
    Ordering::{Relaxed, SeqCst},
};
use std::{mem, ptr};

use crate::{Error, Result};

/// Above the kernel's default limit on mappings per process.
const MOST_MAPPINGS: usize = 65_536;

/// A registered address range. `end` claims the slot; `start` is set last and cleared first.
struct Slot {
    start: AtomicUsize,
    end: AtomicUsize,
    shrunk: AtomicBool,
}

// A fixed table, because the handler may neither lock nor allocate. Unused pages cost nothing.
static SLOTS: [Slot; MOST_MAPPINGS] = [const {
    Slot {
        start: AtomicUsize::new(0),
        end: AtomicUsize::new(0),
        shrunk: AtomicBool::new(false),
    }
}; MOST_MAPPINGS];
static SLOTS_EVER_USED: AtomicUsize = AtomicUsize::new(0);
static FIRST_FREE_HINT: AtomicUsize = AtomicUsize::new(0);
static PAGE_SIZE: AtomicUsize = AtomicUsize::new(0);
static HOST_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// Protects one mapping for as long as it lives.
pub(super) struct Guard(usize);

impl Guard {
    pub fn new(start: usize, len: usize) -> Result<Self> {
        install();
        let hint = FIRST_FREE_HINT.load(SeqCst);
        let claim = |&index: &usize| {
            let end = &SLOTS[index].end;
            end.compare_exchange(0, start + len, SeqCst, SeqCst).is_ok()
        };
        let index = (hint..MOST_MAPPINGS).chain(0..hint).find(claim);
        let index = index.ok_or_else(|| {
            Error::os(
                libc::ETOOMANYREFS,
                "the limit of 65,536 open journal files is reached",
            )
        })?;
        FIRST_FREE_HINT.store(index + 1, SeqCst);
        SLOTS_EVER_USED.fetch_max(index + 1, SeqCst);
        SLOTS[index].shrunk.store(false, SeqCst);
        SLOTS[index].start.store(start, SeqCst);
        Ok(Self(index))
    }

    /// Whether part of the mapping has been replaced with zeros.
    pub fn has_shrunk(&self) -> bool {
        SLOTS[self.0].shrunk.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        SLOTS[self.0].start.store(0, SeqCst);
        SLOTS[self.0].end.store(0, SeqCst);
        FIRST_FREE_HINT.fetch_min(self.0, SeqCst);
    }
}

/// Proof that one thread has SIGBUS unblocked. Checking it costs less than thread-local storage
/// does in a shared library.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "capi"), allow(dead_code))]
pub(crate) struct Admission {
    thread: usize,
    era: usize,
}

/// Proofs of an earlier era are void.
static ERA: AtomicUsize = AtomicUsize::new(0);

impl Admission {
    #[inline(always)]
    fn of_this_thread() -> Self {
        let thread: usize;
        #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
        // SAFETY: the ELF ABI keeps the thread pointer at fs:0.
        unsafe {
            std::arch::asm!("mov {}, fs:0", out(reg) thread, options(nostack, readonly, preserves_flags));
        }
        #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
        // SAFETY: it has no precondition.
        unsafe {
            thread = libc::pthread_self() as usize;
        }
        Self {
            thread,
            era: ERA.load(Relaxed),
        }
    }

    pub fn revoke_all() {
        ERA.fetch_add(1, SeqCst);
    }

    /// Whether this is the proof for the calling thread.
    #[cfg(feature = "capi")]
    #[inline(always)]
    pub fn holds(&self) -> bool {
        let wanted = Self::of_this_thread();
        (self.thread ^ wanted.thread) | (self.era ^ wanted.era) == 0
    }
}

/// Unblocks SIGBUS, once per thread: a fault in a thread that blocks it kills the process.
#[inline(never)]
pub(crate) fn admit_thread() -> Admission {
    struct Admitted;
    impl Drop for Admitted {
        fn drop(&mut self) {
            // A new thread may get the identity of this one.
            Admission::revoke_all();
        }
    }
    thread_local!(static ADMITTED: Admitted = {
        // SAFETY: the set is initialised before it is used.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigemptyset(&raw mut set);
            libc::sigaddset(&raw mut set, libc::SIGBUS);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const set, ptr::null_mut());
        }
        Admitted
    });
    // It fails only in a thread that is ending, and was admitted before.
    let _ = ADMITTED.try_with(|_| ());
    Admission::of_this_thread()
}

pub(super) fn install() {
    admit_thread();
    HOST_ACTION.get_or_init(|| {
        PAGE_SIZE.store(rustix::param::page_size(), SeqCst);
        // SAFETY: all zeros is a valid `sigaction`, and the handler fits SA_SIGINFO.
        unsafe {
            let (mut ours, mut hosts): (libc::sigaction, libc::sigaction) = mem::zeroed();
            ours.sa_sigaction = on_sigbus as *const () as usize;
            // Go dies if a signal that is chained to it arrives off the alternate stack.
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
            libc::sigaction(libc::SIGBUS, &raw const ours, &raw mut hosts);
            hosts
        }
    });
}

extern "C" fn on_sigbus(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`.
    let (code, address) = unsafe { ((*info).si_code, (*info).si_addr() as usize) };
    // Past the end of a file, Linux gives the first code and FreeBSD the second.
    if matches!(code, libc::BUS_ADRERR | libc::BUS_OBJERR) && zero_fill(address) {
        return;
    }
    let Some(host) = HOST_ACTION.get() else {
        return;
    };
    // Linux numbers the codes of senders from 0 down, and FreeBSD from 0x10001 up.
    let was_sent = !(1..=0xffff).contains(&code);
    // SAFETY: the host's handler is called with the signature that its flags declare.
    unsafe {
        match host.sa_sigaction {
            libc::SIG_IGN if was_sent => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                // A real fault happens again by itself on return.
                if was_sent {
                    libc::raise(signal);
                }
            }
            handler => {
                if host.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                if host.sa_flags & libc::SA_SIGINFO == 0 {
                    mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal);
                } else {
                    type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
                    mem::transmute::<usize, Handler>(handler)(signal, info, context);
                }
            }
        }
    }
}

/// Replaces our mapping, from the page of `address` to its end, with zeros.
fn zero_fill(address: usize) -> bool {
    use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

    SLOTS[..SLOTS_EVER_USED.load(SeqCst)].iter().any(|slot| {
        let (start, end) = (slot.start.load(SeqCst), slot.end.load(SeqCst));
        // Another thread may have reused the slot between the two loads.
        if start == 0 || !(start..end).contains(&address) || slot.start.load(SeqCst) != start {
            return false;
        }
        slot.shrunk.store(true, SeqCst);
        let page = address & !(PAGE_SIZE.load(SeqCst) - 1);
        let flags = MapFlags::PRIVATE | MapFlags::FIXED;
        // SAFETY: the range is inside a mapping of ours, which the faulting thread keeps alive.
        unsafe { mmap_anonymous(page as *mut c_void, end - page, ProtFlags::READ, flags) }.is_ok()
    })
}
