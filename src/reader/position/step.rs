//! Moving from entry to entry.

use super::{Anchor, Placement};
use crate::file::admit_thread;
use crate::format::EntryObject;
use crate::reader::{Cursor, Reader};
use crate::{Direction, Result};

impl Reader {
    /// Steps to the next entry. False at the end; once there, all that arrives later is delivered.
    ///
    /// # Errors
    /// A file has damage that the [`DamagePolicy`](crate::DamagePolicy) does not step over. The
    /// position stays as it was.
    #[allow(
        clippy::should_implement_trait,
        reason = "it moves a cursor, and yields no item"
    )]
    #[inline]
    pub fn next(&mut self) -> Result<bool> {
        self.step(Direction::Forward)
    }

    /// Steps to the previous entry. False at the start.
    #[inline]
    pub fn previous(&mut self) -> Result<bool> {
        self.step(Direction::Backward)
    }

    /// Makes up to `count` steps, and says how many it made.
    pub fn skip(&mut self, direction: Direction, count: u64) -> Result<u64> {
        let mut made = 0;
        while made < count && self.step(direction)? {
            made += 1;
        }
        Ok(made)
    }

    /// [`Self::next`] or [`Self::previous`].
    #[inline(always)]
    pub fn step(&mut self, direction: Direction) -> Result<bool> {
        if self.step_quickly(direction) {
            return Ok(true);
        }
        self.step_in_general(direction)
    }

    /// The usual case of [`Self::step`]. False decides nothing.
    #[inline(always)]
    pub(crate) fn step_quickly(&mut self, direction: Direction) -> bool {
        if self.position.cruise == Some(direction)
            && let Some(entry) = self.merge.next_of_run()
        {
            self.entry = *entry;
            self.row.clear();
            return true;
        }
        false
    }

    #[inline(never)]
    pub(crate) fn step_in_general(&mut self, direction: Direction) -> Result<bool> {
        if self.position.cruise == Some(direction)
            && let Some((slot, entry)) = self.merge.next_in_general()?
        {
            self.show(slot, entry);
            return Ok(true);
        }
        self.step_with_care(direction)
    }

    #[inline(always)]
    fn show(&mut self, slot: usize, entry: EntryObject) {
        (self.slot, self.entry) = (slot, entry);
        self.row.clear();
    }

    fn land(&mut self, slot: usize, entry: EntryObject) -> Result<bool> {
        self.show(slot, entry);
        let left = std::mem::replace(&mut self.position.anchor, Anchor::Current);
        self.position.behind_tail = None;
        if matches!(left, Anchor::Tail(_)) && !self.late.is_following() {
            self.position.behind_tail = Some(self.counts());
            // The next step must come this way, to clear it.
            self.position.cruise = None;
        }
        Ok(true)
    }

    #[inline(never)]
    fn step_with_care(&mut self, direction: Direction) -> Result<bool> {
        admit_thread();
        self.position.cruise = None;
        if let Some(slot) = self.slot_to_repeat() {
            self.position.repeats = None;
            return self.land(slot, self.entry);
        }
        self.seek_in_earnest();
        if self.position.placement == Placement::Sought(direction) {
            self.finish_seek(direction)?;
        }
        if self.position.placement != Placement::Placed(direction)
            && let Some(stepped) = self.step_without_merge(direction)?
        {
            return Ok(stepped);
        }
        if self.position.placement != Placement::Placed(direction) {
            self.place(direction)?;
        }
        let is_seeking = matches!(self.position.anchor, Anchor::Target(_));
        loop {
            if let Some((slot, entry)) = self.merge.next()? {
                if self.late.is_repeat(&mut self.merge, slot, &entry) {
                    continue;
                } else if is_seeking {
                    self.position.placement = Placement::Sought(direction);
                } else if !self.late.is_following() {
                    self.position.cruise = Some(direction);
                }
                return self.land(slot, entry);
            }
            if is_seeking {
                // What is appended later must be searched for the target too.
                self.position.unplace();
                return Ok(false);
            } else if direction == Direction::Backward {
                return Ok(false);
            }
            self.late.reach_end();
            if !(self.takes_in_appends() && self.take_in_appends()?) {
                return Ok(false);
            }
        }
    }

    /// Where the entry lies that a follower has sought again, unless it has gone since.
    pub(in crate::reader) fn slot_to_repeat(&self) -> Option<usize> {
        self.position.repeats?;
        let slot = self.slot_of(self.place_of_anchor()?.serial).ok()?;
        self.merge.cursors[slot]
            .file
            .still_holds(&self.entry)
            .then_some(slot)
    }

    /// The steps that need no offers: onto an entry named in full, and back along a mirror.
    fn step_without_merge(&mut self, direction: Direction) -> Result<Option<bool>> {
        if direction == Direction::Forward {
            self.position.mirror.clear();
        } else {
            self.late.stop_following();
        }
        if self.position.mirror.is_empty() {
            self.prepare(direction)?;
            if let Anchor::Target(target) = self.position.anchor {
                return self.resume(&target, direction);
            } else if direction == Direction::Forward
                || !matches!(self.position.anchor, Anchor::Head) && !self.fill_mirror()?
            {
                return Ok(None);
            }
        }
        while let Some((slot, entry)) = self.position.mirror.pop() {
            if self.merge.cursors[slot].file.still_holds(&entry) {
                return self.land(slot, entry).map(Some);
            }
        }
        Ok(Some(false))
    }

    /// Lands on the entry that `target` names, if that is selected. If it is not, the files may be placed.
    fn resume(&mut self, target: &Cursor, direction: Direction) -> Result<Option<bool>> {
        let parked = self.position.survey.parked.take();
        let Some((series, seqnum)) = target.in_series() else {
            return Ok(None);
        };
        // Programs often seek to the cursor that they have just read.
        if parked == Some(direction)
            && let file = &self.merge.cursors[self.slot].file
            && target.describes(&Cursor::of(file.header().seqnum_id, &self.entry))
            && file.still_holds(&self.entry)
        {
            self.position.placement = Placement::Placed(direction);
            return self.land(self.slot, self.entry).map(Some);
        }
        let mut unselected = None;
        for (slot, cursor) in self.merge.cursors.iter_mut().enumerate() {
            if cursor.file.header().seqnum_id != series {
                continue;
            }
            let Some((_, entry)) = cursor.find(target)? else {
                continue;
            };
            if cursor.selects(&entry)? {
                self.position.placement = Placement::Resumed(direction);
                return self.land(slot, entry).map(Some);
            }
            // A cursor with parts left out is a place to search for.
            if *target == Cursor::of(series, &entry) {
                unselected.get_or_insert((slot, entry));
            }
        }
        if let Some(found) = unselected {
            self.resume_beyond(target, found, direction)?;
        }
        if direction == Direction::Forward && target.xor_hash.is_some() {
            self.report_gap_after(series, seqnum, self.files());
        }
        Ok(None)
    }
}
