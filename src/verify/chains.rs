//! Checks a hash table without following its chains: they rise, so a walk through the file meets
//! each link in turn.

use super::{fault, require};
use crate::Result;
use crate::format::u64_at;

const BUCKET_SIZE: usize = 16;
/// Misaligned, and so never an object's offset.
const ENDED: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Chains<'a> {
    offset: u64,
    buckets: &'a [[u8; BUCKET_SIZE]],
    /// For each bucket, the object that is due next. It is 0 before the first, so that the table
    /// of a young file, which is nearly empty, costs no memory.
    due: Vec<u64>,
    unended: usize,
}

fn head(bucket: &[u8; BUCKET_SIZE]) -> u64 {
    u64_at(bucket, 0)
}

fn tail(bucket: &[u8; BUCKET_SIZE]) -> u64 {
    u64_at(bucket, 8)
}

impl<'a> Chains<'a> {
    /// `buckets` are those of the table object at `offset`.
    pub fn new(offset: u64, buckets: &'a [u8]) -> Result<Self> {
        let (buckets, rest) = buckets.as_chunks();
        require(
            rest.is_empty(),
            offset,
            "a hash table has an impossible size",
        )?;
        let mut unended = 0;
        for bucket in buckets.iter().filter(|&bucket| *bucket != [0; BUCKET_SIZE]) {
            let is_sound = |link: u64| link != 0 && link.is_multiple_of(8);
            require(
                is_sound(head(bucket)) && is_sound(tail(bucket)),
                offset,
                "a hash bucket is misaligned or half empty",
            )?;
            unended += 1;
        }
        Ok(Self {
            offset,
            buckets,
            due: vec![0; buckets.len()],
            unended,
        })
    }

    fn due(&self, index: usize) -> u64 {
        match self.due[index] {
            0 => head(&self.buckets[index]),
            due => due,
        }
    }

    /// Whether the object at `offset` is the next link of its bucket's chain.
    #[inline]
    pub fn meet(&mut self, offset: u64, hash: u64, next: u64) -> Result<bool> {
        let index = hash
            .checked_rem(self.buckets.len() as u64)
            .map(|index| index as usize);
        let Some(index) = index.filter(|&index| self.due(index) == offset) else {
            return Ok(false);
        };
        self.due[index] = next;
        if next == 0 {
            require(
                tail(&self.buckets[index]) == offset,
                offset,
                "a hash chain does not end where its bucket says",
            )?;
            // A writer may have filled the bucket since it was counted.
            (self.due[index], self.unended) = (ENDED, self.unended.wrapping_sub(1));
        }
        Ok(true)
    }

    pub fn finish(&self) -> Result<()> {
        if self.unended == 0 {
            return Ok(());
        }
        let mut dues = (0..self.buckets.len()).map(|index| self.due(index));
        let due = dues
            .find(|due| ![0, ENDED].contains(due))
            .unwrap_or_default();
        fault(
            self.offset,
            format!("a hash chain leads to {due:#x}, which is no object of its bucket"),
        )
    }
}
