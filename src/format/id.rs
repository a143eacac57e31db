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
        let mut value = 0u128;
        for (at, &byte) in text.iter().enumerate() {
            if !(dashed && UUID_DASHES.contains(&at)) {
                value = value << 4 | u128::from(char::from(byte).to_digit(16)?);
            }
        }
        Some(Self(value.to_be_bytes()))
    }

    /// The 32 hex digits, as ASCII.
    #[inline]
    pub fn to_hex(self) -> [u8; 32] {
        let value = u128::from_be_bytes(self.0);
        let mut hex = [0; 32];
        hex[..16].copy_from_slice(&hex_digits((value >> 64) as u64));
        hex[16..].copy_from_slice(&hex_digits(value as u64));
        hex
    }
}

/// All sixteen lowercase hex digits of `value`, eight at a time: cursors are made per entry.
#[inline]
pub(crate) fn hex_digits(value: u64) -> [u8; 16] {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let spread = |half: u32| {
        let mut nibbles = u64::from(half);
        nibbles = (nibbles | nibbles << 16) & 0x0000_ffff_0000_ffff;
        nibbles = (nibbles | nibbles << 8) & 0x00ff_00ff_00ff_00ff;
        nibbles = (nibbles | nibbles << 4) & (0x0f * EACH_BYTE);
        let letters = (nibbles + 6 * EACH_BYTE) >> 4 & EACH_BYTE;
        nibbles + u64::from(b'0') * EACH_BYTE + letters * u64::from(b'a' - b'0' - 10)
    };
    (u128::from(spread((value >> 32) as u32)) << 64 | u128::from(spread(value as u32)))
        .to_be_bytes()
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
    fn hex_digits_agree_with_std() {
        for value in [0, 9, 10, 0x0123_4567_89ab_cdef, u64::MAX] {
            assert_eq!(hex_digits(value), format!("{value:016x}").as_bytes());
        }
    }

    #[test]
    fn malformed_ids_are_refused() {
        for text in [
            "",
            "0123456789abcdef0123456789abcde",
            "0123456789abcdef0123456789abcdeg",
            "0123456-789ab-cdef-0123-456789abcdef",
        ] {
            assert_eq!(Id128::parse(text.as_bytes()), None, "{text}");
        }
    }
}
