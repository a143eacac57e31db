//! From a verification key to the key of each epoch.
//!
//! A seed gives two primes and a starting square. Each epoch squares again, modulo their product;
//! whoever knows the primes can jump to any epoch at once.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::sync::OnceLock;

use num_bigint::BigUint;
use sha2::{Digest, Sha256};

use crate::Error;

const SEED_SIZE: usize = 12;
const MODULUS_SIZE: usize = 192;
/// Trial division up to here spares most candidates the expensive test.
const SIEVE_LIMIT: u32 = 2000;

/// The key that `journalctl --setup-keys` printed: `SEED/START-INTERVAL`.
///
/// ```
/// let key: journalkit::VerificationKey = "0a1b2c-3d4e5f-607182-93a4b5/1d4c00-35a4e900".parse()?;
/// # Ok::<(), journalkit::Error>(())
/// ```
pub struct VerificationKey {
    seed: [u8; SEED_SIZE],
    /// The number of intervals between 1970 and the first epoch.
    start: u64,
    /// Microseconds.
    interval: u64,
    /// Costly to find, and not needed for unsealed files.
    generator: OnceLock<Generator>,
}

impl FromStr for VerificationKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (seed, times) = text.trim().split_once('/')?;
            let (start, interval) = times.split_once('-')?;
            let seed = Some(seed.replace('-', "")).filter(|seed| seed.len() == 2 * SEED_SIZE)?;
            Some(Self {
                seed: *u128::from_str_radix(&seed, 16)
                    .ok()?
                    .to_be_bytes()
                    .last_chunk()?,
                start: u64::from_str_radix(start, 16).ok()?,
                interval: u64::from_str_radix(interval, 16)
                    .ok()
                    .filter(|&interval| interval > 0)?,
                generator: OnceLock::new(),
            })
        };
        parse().ok_or_else(|| Error::invalid("a verification key is 24 hex digits, a slash, and two hex numbers joined by a dash"))
    }
}

/// The seed is a secret, and is not shown.
impl fmt::Debug for VerificationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VerificationKey").finish_non_exhaustive()
    }
}

struct Generator {
    modulus: BigUint,
    totient: BigUint,
    first_state: BigUint,
}

/// Stretches `seed` to `length` bytes. Each `purpose` gives different ones.
fn stretch(seed: &[u8], purpose: u32, length: usize) -> Vec<u8> {
    let block = |counter: u32| {
        Sha256::digest([seed, &purpose.to_be_bytes(), &counter.to_be_bytes()].concat())
    };
    (0..).flat_map(block).take(length).collect()
}

/// For numbers that are 3 modulo 4, where a Miller-Rabin round is a single power.
fn is_prime(number: &BigUint) -> bool {
    let (minus_one, half) = (number - 1_u32, number >> 1);
    let passes = |base: u32| {
        let power = BigUint::from(base).modpow(&half, number);
        power == minus_one || power == BigUint::from(1_u32)
    };
    (3..SIEVE_LIMIT)
        .step_by(2)
        .all(|divisor| number % divisor != BigUint::ZERO)
        && [2, 3, 5, 7].into_iter().all(passes)
}

impl Generator {
    fn new(seed: &[u8]) -> Self {
        let [p, q] = [1, 2].map(|purpose| {
            let mut bytes = stretch(seed, purpose, MODULUS_SIZE / 2);
            bytes[0] |= 0b1100_0000;
            bytes[MODULUS_SIZE / 2 - 1] |= 0b11;
            let mut candidate = BigUint::from_bytes_be(&bytes);
            while !is_prime(&candidate) {
                candidate += 4_u32;
            }
            candidate
        });
        let mut root = stretch(seed, 3, MODULUS_SIZE);
        root[0] &= 0b0111_1111;
        let modulus = &p * &q;
        Self {
            first_state: BigUint::from_bytes_be(&root).pow(2) % &modulus,
            totient: (p - 1_u32) * (q - 1_u32),
            modulus,
        }
    }
}

/// The keys for one file's tags, whose epochs mostly follow one another.
pub(super) struct Keys<'a> {
    key: &'a VerificationKey,
    latest: Option<(u64, BigUint)>,
}

impl<'a> Keys<'a> {
    pub fn new(key: &'a VerificationKey) -> Self {
        Self { key, latest: None }
    }

    pub fn times(&self, epoch: u64) -> Range<u64> {
        let start = self
            .key
            .start
            .saturating_add(epoch)
            .saturating_mul(self.key.interval);
        start..start.saturating_add(self.key.interval)
    }

    pub fn of_epoch(&mut self, epoch: u64) -> Vec<u8> {
        let generator = self
            .key
            .generator
            .get_or_init(|| Generator::new(&self.key.seed));
        let modulus = &generator.modulus;
        let state = match self.latest.take() {
            Some((known, state)) if known == epoch => state,
            Some((known, state)) if known + 1 == epoch => state.pow(2) % modulus,
            _ => {
                let exponent = BigUint::from(2_u32).modpow(&epoch.into(), &generator.totient);
                generator.first_state.modpow(&exponent, modulus)
            }
        };
        let padded = |number: &BigUint| {
            let bytes = number.to_bytes_be();
            [vec![0; MODULUS_SIZE - bytes.len()], bytes].concat()
        };
        let material = [padded(modulus), padded(&state), epoch.to_be_bytes().into()].concat();
        self.latest = Some((epoch, state));
        stretch(&material, 0, 32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stepping_and_jumping_give_the_known_keys() {
        let key = "000102-030405-060708-090a0b/1-1".parse().unwrap();
        let hex = |bytes: Vec<u8>| BigUint::from_bytes_be(&bytes).to_str_radix(16);
        let mut keys = Keys::new(&key);
        assert_eq!(
            hex(keys.of_epoch(0)),
            "cae42eba74554f104f72a43a0b00a0c8d88fa7118d562a72e4a8d269f9d8a0f1"
        );
        let jumped = keys.of_epoch(1000);
        keys.of_epoch(999);
        assert_eq!(keys.of_epoch(1000), jumped);
        assert_eq!(
            hex(jumped),
            "6ed2ad41aa455b61b144b637ab7b198ba181bdf70a2c0502f3e9078fd06b7ce"
        );
    }
}
