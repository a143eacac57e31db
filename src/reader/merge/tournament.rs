//! The knockout tournament of the files' offers.
//!
//! libsystemd lets every file offer its next entry, and compares the offers one after another. The
//! comparison is not transitive, so a heap could give another answer. A knockout tournament cannot:
//! an offer that beats all others wins whatever the draw. If no offer does, libsystemd's answer
//! depends on the order of the directory, and ours is as good.

use std::cmp::Ordering;

use super::horizon::Horizon;
use super::seating::Seating;
use super::{Merge, Offer};
use crate::Result;

/// The winner of a part of the tournament.
#[derive(Clone, Copy)]
pub(super) struct Winner {
    pub slot: u32,
    /// Another offer in this part is the same entry.
    pub has_twin: bool,
}

pub(super) const NOBODY: Winner = Winner {
    slot: u32::MAX,
    has_twin: false,
};

impl Merge {
    /// Gives each offer a leaf, and plays every match.
    pub(super) fn draw(&mut self) {
        let has_offer = |&slot: &usize| self.offers[slot].offset != 0;
        let slots = Vec::from_iter((0..self.offers.len()).filter(has_offer));
        let seating = Seating::of(slots.iter().map(|&slot| [self.cursors[slot].file.header()]));
        let leaves = seating.leaves();
        self.tree.clear();
        self.tree.resize(2 * leaves, NOBODY);
        for (slot, seat) in slots.into_iter().zip(seating.seats()) {
            self.offers[slot].leaf = (leaves + seat) as u32;
            self.tree[leaves + seat] = self.leaf(slot);
        }
        self.play_all(leaves);
    }

    pub(super) fn play_all(&mut self, leaves: usize) {
        // Ranking reads from many files, and a lone offer has nothing to be compared with.
        let mut offers = self.tree[leaves..]
            .iter()
            .filter(|leaf| leaf.slot != NOBODY.slot);
        if offers.nth(1).is_some() {
            self.rank();
        }
        self.horizon = None;
        self.admitted = 0;
        for node in (1..leaves).rev() {
            self.tree[node] = self.play(self.tree[2 * node], self.tree[2 * node + 1]);
        }
    }

    #[inline(always)]
    pub(super) fn leaf(&self, slot: usize) -> Winner {
        match self.offers[slot].offset {
            0 => NOBODY,
            _ => Winner {
                slot: slot as u32,
                has_twin: false,
            },
        }
    }

    #[inline(always)]
    fn play(&self, a: Winner, b: Winner) -> Winner {
        let Some(offer_b) = self.offers.get(b.slot as usize) else {
            return a;
        };
        let Some(offer_a) = self.offers.get(a.slot as usize) else {
            return b;
        };
        match self
            .direction
            .orient(self.order.compare(&offer_a.key, &offer_b.key))
        {
            Ordering::Equal => Winner {
                slot: a.slot.min(b.slot),
                has_twin: true,
            },
            order => std::hint::select_unpredictable(order.is_lt(), a, b),
        }
    }

    /// Plays the matches on the way from one leaf to the root again.
    #[inline]
    pub(super) fn replay(&mut self, slot: usize) {
        let mut node = self.offers[slot].leaf as usize;
        let mut winner = self.leaf(slot);
        while node > 1 {
            self.tree[node] = winner;
            winner = self.play(winner, self.tree[node ^ 1]);
            node /= 2;
        }
        self.tree[1] = winner;
    }

    /// Moves every other file past its copy of the entry that `slot` offers.
    #[inline(never)]
    pub(super) fn drop_twins(&mut self, slot: usize) -> Result<()> {
        let Offer { key, leaf, .. } = self.offers[slot];
        let mut node = leaf as usize;
        while node > 1 {
            let opponent = self.tree[node ^ 1].slot as usize;
            match self.offers.get(opponent) {
                Some(offer) if self.order.compare(&offer.key, &key).is_eq() => {
                    self.twins.push(opponent);
                    self.replace_offer(opponent)?
                }
                _ => node /= 2,
            }
        }
        Ok(())
    }

    /// `slot` has just won. Its opponents stay the same until it loses.
    pub(super) fn horizon_of(&self, slot: usize) -> Horizon {
        let leader = &self.offers[slot];
        let mut horizon = Horizon::open(self.direction, leader.boot_id);
        let mut node = leader.leaf as usize;
        while node > 1 {
            if let Some(Offer { key, .. }) = self.offers.get(self.tree[node ^ 1].slot as usize) {
                horizon.narrow(self.order.criterion(&leader.key, key), key);
            }
            node /= 2;
        }
        horizon
    }
}
