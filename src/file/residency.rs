//! Keeps resident memory flat, however much is read.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::mapping::Mapping;

/// How much may be touched before all of it is given back.
const BUDGET: u64 = 24 << 20;

/// What the kernel maps around one page fault, by default.
pub(super) const FAULT_WINDOW: u64 = 64 << 10;

/// An estimate of the file pages that one reader has made resident.
#[derive(Default)]
pub(super) struct Residency {
    touched: Vec<Weak<Mapping>>,
    bytes: u64,
}

impl Residency {
    pub fn charge(&mut self, mapping: &Arc<Mapping>, bytes: u64) {
        if !mapping.in_use.swap(true, Relaxed) {
            self.touched.push(Arc::downgrade(mapping));
        }
        self.bytes += bytes;
        if self.bytes >= BUDGET {
            self.bytes = 0;
            for mapping in self.touched.drain(..).filter_map(|weak| weak.upgrade()) {
                mapping.in_use.store(false, Relaxed);
                mapping.release_pages();
            }
        }
    }
}

/// Follows one walk through a file, and says when enough new ground is covered to charge for it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Odometer {
    /// The offset at the last charge; 0 after a jump, which is not travel.
    charged_at: u64,
}

impl Odometer {
    const STRIDE: u64 = 2 * FAULT_WINDOW;

    #[inline(always)]
    pub fn visit(&mut self, file: &super::JournalFile, offset: u64) {
        if offset.abs_diff(self.charged_at) >= Self::STRIDE {
            self.charge(file, offset);
        }
    }

    #[cold]
    fn charge(&mut self, file: &super::JournalFile, offset: u64) {
        if self.charged_at != 0 {
            // Ground that is covered with no long leap is a scan.
            if offset.abs_diff(self.charged_at) < Self::STRIDE + Self::STRIDE / 16 {
                file.expect_scan();
                // A prefetch of a page that is not mapped does nothing, so map the coming ones.
                let sign = if offset > self.charged_at { 1 } else { -1 };
                for window in [2, 3] {
                    file.touch(offset.wrapping_add_signed(sign * window * FAULT_WINDOW as i64));
                }
            }
            file.charge(Self::STRIDE);
        }
        self.charged_at = offset;
    }
}
