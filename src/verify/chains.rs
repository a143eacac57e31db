//! Checks a hash table without following its chains: they rise, so a walk through the file meets
//! each link in turn.

use super::{fault, require};
use crate::Result;
use crate::format::u64_at;

pub(super) const BUCKET_SIZE: usize = 16;

#[derive(Default)]
pub(super) struct Chains {
    offset: u64,
    /// For each bucket, the object that is due next, and the last one that it claims to have.
    buckets: Vec<(u64, u64)>,
}

impl Chains {
    /// `buckets` are those of the table object at `offset`.
    pub fn new(offset: u64, buckets: &[u8]) -> Result<Self> {
        let (buckets, rest) = buckets.as_chunks::<BUCKET_SIZE>();
        require(
            rest.is_empty(),
            offset,
            "a hash table has an impossible size",
        )?;
        let buckets = Vec::from_iter(
            buckets
                .iter()
                .map(|bucket| (u64_at(bucket, 0), u64_at(bucket, 8))),
        );
        let is_sound = |&(head, tail): &(u64, u64)| {
            (head | tail).is_multiple_of(8) & ((head == 0) == (tail == 0))
        };
        require(
            buckets.iter().all(is_sound),
            offset,
            "a hash bucket is misaligned or half empty",
        )?;
        Ok(Self { offset, buckets })
    }

    /// Whether the object at `offset` is the next link of its bucket's chain.
    #[inline]
    pub fn meet(&mut self, offset: u64, hash: u64, next: u64) -> Result<bool> {
        let bucket = hash.checked_rem(self.buckets.len() as u64);
        let Some((due, tail)) = bucket
            .map(|bucket| &mut self.buckets[bucket as usize])
            .filter(|(due, _)| *due == offset)
        else {
            return Ok(false);
        };

        require(
            next != 0 || *tail == offset,
            offset,
            "a hash chain does not end where its bucket says",
        )?;
        *due = next;
        Ok(true)
    }

    pub fn finish(&self) -> Result<()> {
        match self.buckets.iter().find(|(due, _)| *due != 0) {
            Some((due, _)) => fault(
                self.offset,
                format!("a hash chain leads to {due:#x}, which is no object of its bucket"),
            ),
            None => Ok(()),
        }
    }
}
