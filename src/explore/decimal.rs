//! Source times as numbers. Nearly every entry has one of its own, so this is hot.

use crate::format::u64_at;

/// The number that `digits` spell, or 0 if they spell none.
#[inline(always)]
pub(super) fn decimal(digits: &[u8]) -> u64 {
    // Times from 2001 to 2286 have sixteen digits.
    if digits.len() == 16 {
        let halves = eight_digits(u64_at(digits, 0)).zip(eight_digits(u64_at(digits, 8)));
        return halves.map_or(0, |(high, low)| high * 100_000_000 + low);
    }
    let mut digits = digits.iter().map(|&byte| char::from(byte).to_digit(10));
    let number = digits.try_fold(0_u64, |number, digit| {
        number.checked_mul(10)?.checked_add(digit?.into())
    });
    number.unwrap_or(0)
}

/// Joins neighbouring digits, then pairs, then fours.
#[inline(always)]
fn eight_digits(text: u64) -> Option<u64> {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let digits = text ^ (u64::from(b'0') * EACH_BYTE);
    if (digits | digits.wrapping_add(6 * EACH_BYTE)) & (0xf0 * EACH_BYTE) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff)
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]
        #[test]
        fn decimal_agrees_with_std(text in "[0-9]{16}|[0-9]{0,21}|[0-9]{7}[/:a ][0-9]{8}") {
            assert_eq!(super::decimal(text.as_bytes()), text.parse().unwrap_or(0));
        }
    }
}
