//! Which file's entry comes next?
//!
//! libsystemd lets every file offer its next entry, and compares the offers one after another. The
//! comparison is not transitive, so a heap could give another answer. A knockout tournament cannot:
//! an offer that beats all others wins whatever the draw. If no offer does, libsystemd's answer
//! depends on the order of the directory, and ours is as good.

use std::cmp::Ordering;

use super::file_cursor::FileCursor;
use super::horizon::Horizon;
use super::lanes::Lanes;
use super::order::{Key, Order};

use super::seating::Seating;
use crate::file::{Direction, END, START};
use crate::format::EntryObject;
use crate::{Id128, Result};

/// A file's next entry.
#[derive(Clone, Copy, Default)]
struct Offer {
    key: Key,
    /// 0 if the file offers nothing.
    offset: u64,
    /// The boot that `key.boot` stands for, kept so that its number is rarely looked up.
    boot_id: Id128,
    /// The file's node in the tournament, while it offers something.
    leaf: u32,
    /// The next file of the lane, which takes over the leaf when this one runs out.
    successor: Option<u32>,
    /// The file has not been asked, since one before it in its lane has entries left.
    is_waiting: bool,
}

/// The winner of a part of the tournament.
#[derive(Clone, Copy)]
struct Winner {
    slot: u32,
    /// Another offer in this part is the same entry.
    has_twin: bool,
}

const NOBODY: Winner = Winner {
    slot: u32::MAX,
    has_twin: false,
};

/// Many files read as one. A file's index is its *slot*, and the lower slot wins a tie.
#[derive(Default)]
pub(crate) struct Merge {
    pub cursors: Vec<FileCursor>,
    pub(super) order: Order,
    offers: Vec<Offer>,
    /// A binary tree with its root at 1, and one leaf for each offer.
    tree: Vec<Winner>,
    direction: Direction,
    /// The slot whose offer was taken last. It makes its next one only when that is needed.
    leader: Option<usize>,
    horizon: Option<Horizon>,
    /// How many entries of the leader's run lie before the horizon.
    admitted: usize,
    /// Whether the boot ranks fit the files.
    is_ranked: bool,
    is_one_series: bool,
    lanes: Option<Lanes>,
    /// The slots that were moved past their copy of the latest entry.
    pub(super) twins: Vec<usize>,
}

impl Merge {
    pub fn new(cursors: Vec<FileCursor>) -> Self {
        Self {
            offers: vec![Offer::default(); cursors.len()],
            cursors,
            ..Self::default()
        }
    }

    /// Adds a file that offers nothing yet. [`Self::reoffer`] or [`Self::start`] must follow.
    pub(super) fn push(&mut self, cursor: FileCursor) {
        self.cursors.push(cursor);
        self.offers.push(Offer::default());
        self.files_changed();
    }

    /// [`Self::reoffer`] or [`Self::start`] must follow.
    pub(super) fn remove(&mut self, slot: usize) {
        self.files_changed();
        self.cursors.remove(slot);
        self.offers.remove(slot);
        self.leader = self
            .leader
            .filter(|&leader| leader != slot)
            .map(|leader| leader - usize::from(leader > slot));
    }

    pub(super) fn files_changed(&mut self) {
        self.is_ranked = false;
        if self.lanes.take().is_some() {
            self.offers
                .iter_mut()
                .for_each(|offer| offer.successor = None);
        }
    }

    /// Says whether the file was waiting.
    #[inline]
    fn wake(&mut self, slot: usize) -> bool {
        let was_waiting = self.offers[slot].is_waiting;
        if was_waiting {
            self.offers[slot].is_waiting = false;
            self.cursors[slot].restart(self.direction);
        }
        was_waiting
    }

    pub(super) fn rank(&mut self) {
        if std::mem::replace(&mut self.is_ranked, true) {
            return;
        }
        let headers = self.cursors.iter().map(|cursor| cursor.file.header());
        let mut series = headers
            .filter(|header| header.n_entries > 0)
            .map(|header| header.seqnum_id);
        let first = series.next();
        self.is_one_series = series.all(|series| Some(series) == first);
        if !self.is_one_series {
            self.order.rank_boots(&mut self.cursors);
        }
    }

    /// Whether sequence numbers alone decide, which makes the order total.
    pub(super) fn is_one_series(&mut self) -> bool {
        self.rank();
        self.is_one_series
    }

    /// Starts over. `first` moves one file's cursor, and gives its offer.
    pub fn start(
        &mut self,
        direction: Direction,
        mut first: impl FnMut(usize, &mut FileCursor) -> Result<Option<EntryObject>>,
    ) -> Result<()> {
        self.clear(direction);
        self.reoffer(|_| true, |slot, cursor, _| first(slot, cursor))
    }

    /// Withdraws all offers.
    fn clear(&mut self, direction: Direction) {
        self.direction = direction;
        self.leader = None;
        for offer in &mut self.offers {
            (offer.offset, offer.successor, offer.is_waiting) = (0, None, false);
        }
    }

    /// Starts over at the first entry along `direction`.
    pub fn rewind(&mut self, direction: Direction) -> Result<()> {
        self.start_at_point(direction, |_, cursor, _| {
            cursor.restart(direction);
            cursor.advance()
        })
    }

    /// As [`Self::start`], where `first` seeks one point of the order in every file. Once a file
    /// offers something, the rest of its lane lies wholly beyond that point and need not be asked.
    /// If `first` compares entries, [`Self::rank`] must come first.
    pub(super) fn start_at_point(
        &mut self,
        direction: Direction,
        mut first: impl FnMut(usize, &mut FileCursor, &mut Order) -> Result<Option<EntryObject>>,
    ) -> Result<()> {
        self.clear(direction);
        let lanes = self
            .lanes
            .take()
            .unwrap_or_else(|| Lanes::of(&self.cursors));
        // Each lane keeps its leaf even when it has run out. Where offers beat each other in a
        // circle the draw decides, and a read that is resumed must get the straight read's.
        let leaves = lanes.seating.leaves();
        self.tree.clear();
        self.tree.resize(2 * leaves, NOBODY);
        let outcome = lanes.along(direction).try_for_each(|(seat, lane)| {
            let mut before = None::<usize>;
            let leaf = leaves + seat;
            for slot in lane {
                if let Some(before) = before {
                    self.offers[before].successor = Some(slot as u32);
                    self.offers[slot].is_waiting = true;
                } else if let Some(entry) = first(slot, &mut self.cursors[slot], &mut self.order)? {
                    self.offer(slot, Some(entry));
                    self.offers[slot].leaf = leaf as u32;
                    self.tree[leaf] = self.leaf(slot);
                } else {
                    continue;
                }
                before = Some(slot);
            }
            Ok(())
        });
        self.lanes = Some(lanes);
        self.play_all(leaves);
        outcome
    }

    /// Asks the leader, and the files that offer nothing but `may_have_more`, and plays the tournament
    /// anew. If `next` compares entries, [`Self::rank`] must come first.
    pub(super) fn reoffer(
        &mut self,
        may_have_more: impl Fn(usize) -> bool,
        mut next: impl FnMut(usize, &mut FileCursor, &mut Order) -> Result<Option<EntryObject>>,
    ) -> Result<()> {
        let leader = self.leader.take();
        if let Some(leader) = leader {
            self.offers[leader].offset = 0;
        }
        let outcome = (0..self.cursors.len()).try_for_each(|mut slot| {
            let is_woken = self.lanes.is_none() && self.wake(slot);
            if self.is_exhausted(slot) && (is_woken || leader == Some(slot) || may_have_more(slot))
            {
                let entry = next(slot, &mut self.cursors[slot], &mut self.order)?;
                self.offer_from_lane(&mut slot, entry)?;
            }
            Ok(())
        });
        self.draw();
        outcome
    }

    /// Gives each offer a leaf, and plays every match.
    fn draw(&mut self) {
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

    fn play_all(&mut self, leaves: usize) {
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

    /// The ordinal in `slot` before which every entry has been delivered or passed over.
    pub(super) fn frontier(&self, slot: usize) -> u64 {
        match self.offers[slot] {
            Offer {
                is_waiting: true, ..
            } => START + 1,
            Offer { offset, .. } if offset != 0 && self.leader != Some(slot) => {
                self.direction.ordinal(offset)
            }
            _ => self.cursors[slot].from,
        }
    }

    /// As [`Self::frontier`], but [`END`] for an exhausted file: its filter stays at the last match,
    /// although it has looked at everything.
    pub(super) fn passed_until(&self, slot: usize) -> u64 {
        if self.is_exhausted(slot) {
            END
        } else {
            self.frontier(slot)
        }
    }

    /// Whether `slot` was asked for its next entry, and had none.
    pub(super) fn is_exhausted(&self, slot: usize) -> bool {
        self.offers[slot].offset == 0 && !self.offers[slot].is_waiting
    }

    /// The next entry and its slot.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<(usize, EntryObject)>> {
        if let (Some(slot), Some(&entry)) = (self.leader, self.next_of_run()) {
            return Ok(Some((slot, entry)));
        }
        self.next_out_of_line()
    }

    #[inline(never)]
    fn next_out_of_line(&mut self) -> Result<Option<(usize, EntryObject)>> {
        self.next_in_general()
    }

    /// The usual case of [`Self::next`]: one more entry of the same slot. `None` decides nothing.
    #[inline(always)]
    pub(super) fn next_of_run(&mut self) -> Option<&EntryObject> {
        self.admitted = self.admitted.checked_sub(1)?;
        self.cursors.get_mut(self.leader?)?.next_of_run()
    }

    #[inline(always)]
    pub(super) fn next_in_general(&mut self) -> Result<Option<(usize, EntryObject)>> {
        let previous = self.leader;
        if let Some(mut slot) = previous {
            let cursor = &mut self.cursors[slot];
            self.admitted = 0;
            let entry = cursor.advance()?;
            if let (Some(entry), Some(horizon)) = (entry, self.horizon)
                && horizon.admits(cursor.ordering_seqnum(&entry), &entry)
            {
                let run = cursor.rest_of_run().iter();
                self.admitted = run
                    .take_while(|next| horizon.admits(next.seqnum, next))
                    .count();
                return Ok(Some((slot, entry)));
            }
            self.horizon = None;
            let offered = self.offer_from_lane(&mut slot, entry);
            // After a failure the same file must be asked again.
            self.leader = offered.is_err().then_some(slot);
            offered?;
            self.replay(slot);
        }
        self.twins.clear();
        loop {
            let winner = self.tree[1];
            let slot = winner.slot as usize;
            let Some(offer) = self.offers.get(slot) else {
                return Ok(None);
            };
            // The offer may be old, and its file cut since.
            let Ok(entry) = self.cursors[slot].read(offer.offset) else {
                self.cursors[slot].jump(self.direction.ordinal(offer.offset));
                self.replace_offer(slot)?;
                continue;
            };
            if winner.has_twin {
                self.drop_twins(slot)?;
            } else if previous == Some(slot) {
                self.horizon = Some(self.horizon_of(slot));
            }
            self.leader = Some(slot);
            return Ok(Some((slot, entry)));
        }
    }

    #[inline(never)]
    fn replace_offer(&mut self, mut slot: usize) -> Result<()> {
        let entry = self.cursors[slot].advance()?;
        let offered = self.offer_from_lane(&mut slot, entry);
        self.replay(slot);
        offered
    }

    /// Moves every other file past its copy of the entry that `slot` offers.
    #[inline(never)]
    fn drop_twins(&mut self, slot: usize) -> Result<()> {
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

    /// Makes `entry` the offer of `slot`. If there is none, `slot` moves on along its lane.
    #[inline(always)]
    fn offer_from_lane(&mut self, slot: &mut usize, entry: Option<EntryObject>) -> Result<()> {
        self.offer(*slot, entry);
        if entry.is_none() {
            self.hand_over(slot)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn hand_over(&mut self, slot: &mut usize) -> Result<()> {
        while self.offers[*slot].offset == 0
            && let Some(successor) = self.offers[*slot].successor.take()
        {
            let (leaf, finished) = (self.offers[*slot].leaf, &self.cursors[*slot]);
            finished.odometer.leave(&finished.file);
            *slot = successor as usize;
            self.offers[*slot].leaf = leaf;
            self.wake(*slot);
            let entry = self.cursors[*slot].advance()?;
            self.offer(*slot, entry);
        }
        Ok(())
    }

    #[inline(always)]
    fn offer(&mut self, slot: usize, entry: Option<EntryObject>) {
        let offer = &mut self.offers[slot];
        let Some(entry) = entry else {
            offer.offset = 0;
            return;
        };
        if offer.offset == 0 {
            offer.key.series = self
                .order
                .series_number(self.cursors[slot].file.header().seqnum_id);
        }
        if offer.boot_id != entry.boot_id {
            offer.boot_id = entry.boot_id;
            offer.key.boot = self.order.boot_number(entry.boot_id);
        }
        let seqnum = self.cursors[slot].ordering_seqnum(&entry);
        offer.key = Key::new(offer.key.series, offer.key.boot, seqnum, &entry);
        offer.offset = entry.offset;
    }

    #[inline(always)]
    fn leaf(&self, slot: usize) -> Winner {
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
    fn replay(&mut self, slot: usize) {
        let mut node = self.offers[slot].leaf as usize;
        let mut winner = self.leaf(slot);
        while node > 1 {
            self.tree[node] = winner;
            winner = self.play(winner, self.tree[node ^ 1]);
            node /= 2;
        }
        self.tree[1] = winner;
    }

    /// `slot` has just won. Its opponents stay the same until it loses.
    fn horizon_of(&self, slot: usize) -> Horizon {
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
