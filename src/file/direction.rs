//! Forwards and backwards, so that each rule is written once for both.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

/// Which way to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// From old to new.
    #[default]
    Forward,
    /// From new to old.
    Backward,
}

/// The ordinal below every entry's.
pub(crate) const START: u64 = 0;
/// The ordinal above every entry's: nothing is left.
pub(crate) const END: u64 = u64::MAX;

impl Direction {
    /// The other direction.
    #[must_use]
    pub fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }

    /// Turns an offset, time or sequence number into an *ordinal*, which rises along this
    /// direction; and an ordinal back again.
    #[inline(always)]
    pub(crate) fn ordinal(self, value: u64) -> u64 {
        value ^ (self as u64).wrapping_neg()
    }

    /// Turns "older than" into "met earlier than".
    #[inline(always)]
    pub(crate) fn orient(self, order: Ordering) -> Ordering {
        match self {
            Self::Forward => order,
            Self::Backward => order.reverse(),
        }
    }

    /// The end of `range` that is met first, and the other.
    pub(crate) fn ends(self, range: &RangeInclusive<u64>) -> (u64, u64) {
        match self {
            Self::Forward => (*range.start(), *range.end()),
            Self::Backward => (*range.end(), *range.start()),
        }
    }

    /// 1 or -1.
    #[inline(always)]
    pub(crate) fn sign(self) -> isize {
        1 - 2 * self as isize
    }

    /// The index of the item that is met after `passed` others, among `len`.
    #[inline(always)]
    pub(crate) fn index(self, passed: usize, len: usize) -> usize {
        match self {
            Self::Forward => passed,
            Self::Backward => len.wrapping_sub(passed).wrapping_sub(1),
        }
    }
}
