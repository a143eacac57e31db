//! 128-bit IDs of machines, boots, files and messages.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A 128-bit ID, printed as 32 lowercase hex digits.
///
/// ```
/// let id: journalkit::Id128 = "0123ABCD-0000-0000-0000-0000000000ff".parse()?;
/// assert_eq!(id.to_string(), "0123abcd0000000000000000000000ff");
/// # Ok::<(), journalkit::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id128(pub [u8; 16]);

const UUID_DASHES: [usize; 4] = [8, 13, 18, 23];

impl Id128 {
    /// The all-zero ID, which means "none".
    pub const NULL: Self = Self([0; 16]);

    /// Whether this is the all-zero ID.
    #[inline]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    /// Parses 32 hex digits or the dashed UUID form, in either case.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let dashed = text.len() == 36 && UUID_DASHES.iter().all(|&at| text[at] == b'-');
        if !dashed && text.len() != 32 {
            return None;
        }
        let mut digits = text
            .iter()
            .enumerate()
            .filter(|(at, _)| !(dashed && UUID_DASHES.contains(at)));
        let digits: [u8; 32] =
            std::array::from_fn(|_| digits.next().map_or(0, |(_, &digit)| digit));
        // With a `0x` in front, which the decoder allows, too few digits are left.
        const_hex::decode_to_array(digits).ok().map(Self)
    }

    /// The 32 hex digits, as ASCII.
    #[inline]
    pub fn to_hex(self) -> [u8; 32] {
        let mut digits = [0; 32];
        let _ = const_hex::encode_to_slice(self.0, &mut digits);
        digits
    }
}

impl fmt::Display for Id128 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.to_hex()))
    }
}

impl fmt::Debug for Id128 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Id128 {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text.as_bytes())
            .ok_or_else(|| Error::invalid(format!("{text:?} is not a 128-bit ID")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_ids_are_refused() {
        for text in [
            "",
            "0x23456789abcdef0123456789abcdef",
            "0123456789abcdef0123456789abcde",
            "0123456789abcdef0123456789abcdeg",
            "0123456-789ab-cdef-0123-456789abcdef",
        ] {
            assert_eq!(Id128::parse(text.as_bytes()), None, "{text}");
        }
    }
}
