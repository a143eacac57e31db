//! Finding a place in one file: by sequence number, by boot time or by wall clock.

use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;

use super::Cursor;
use super::file_cursor::FileCursor;
use super::mend::Stop;
use crate::file::{Direction, END, EntryList, Payloads, Row, START};
use crate::format::{EntryObject, Fault, split_payload, value_of};
use crate::{Header, Id128, Result};

const MOST_GUESSES: u32 = 8;
/// A guess this close to the last one is as good as chance allows.
const NEARBY: usize = 4;

/// What searches in one file keep needing.
#[derive(Default)]
pub(super) struct Landmarks {
    first: Option<EntryObject>,
    last: Option<EntryObject>,
    boots: Option<Vec<Id128>>,
    /// The entries of the boot that was asked for last.
    boot: Option<(Id128, EntryList)>,
}

/// A list, its two ends, and a number of its entries that is assumed to rise.
struct Search<F> {
    ends: (EntryObject, EntryObject),
    value: F,
}

impl<F: Fn(&FileCursor, &EntryObject) -> u64> Search<F> {
    /// The index and offset of the first entry along `direction` that has reached `target`.
    #[inline]
    fn run(
        &self,
        cursor: &mut FileCursor,
        direction: Direction,
        target: u64,
        len: usize,
        mut offset_at: impl FnMut(&mut FileCursor, usize, bool) -> Result<u64, Fault>,
    ) -> Result<Option<(usize, u64)>, Fault> {
        let ordinal = |cursor: &FileCursor, entry| direction.ordinal((self.value)(cursor, entry));
        let (near, far) = match direction {
            Direction::Forward => (&self.ends.0, &self.ends.1),
            Direction::Backward => (&self.ends.1, &self.ends.0),
        };
        let target = direction.ordinal(target);
        // The entry at `low` falls short of the target, and the one at `high` has reached it.
        let (mut low, mut low_value) = (0, ordinal(cursor, near));
        let (mut high, mut high_value) = (len.saturating_sub(1), ordinal(cursor, far));
        if low_value >= target {
            return Ok(Some((direction.index(0, len), near.offset)));
        } else if high_value < target {
            return Ok(None);
        }
        let mut found = far.offset;
        // Where logs flow evenly, interpolating takes a few probes; a growing push to the other side
        // closes the bracket. Once the guesses stop closing in, halving takes over.
        let (mut guesses, mut push) = (MOST_GUESSES, 0_isize);
        let (mut last_probe, mut last_leap) = (0, usize::MAX);
        while high - low > 1 {
            let mut probe = low.midpoint(high);
            if guesses > 0 {
                let share = (target - low_value) as f64 / (high_value - low_value) as f64;
                let guess = low + ((high - low) as f64 * share + 0.5) as usize;
                let leap = if guesses == MOST_GUESSES {
                    len / 4
                } else {
                    guess.abs_diff(last_probe)
                };
                if leap > NEARBY && leap > last_leap / 2 {
                    guesses = 0;
                    continue;
                }
                probe = guess
                    .saturating_add_signed(push / 2)
                    .clamp(low + 1, high - 1);
                (guesses, last_probe, last_leap) = (guesses - 1, probe, leap);
            }
            let is_close = guesses > 0 && last_leap <= 8 * NEARBY;
            let offset = offset_at(cursor, direction.index(probe, len), is_close)?;
            let value = direction.ordinal((self.value)(cursor, &cursor.read(offset)?));
            if value < target {
                (low, low_value, push) = (probe, value, (2 * push).max(1));
            } else {
                (high, high_value, found, push) = (probe, value, offset, (2 * push).min(-1));
            }
        }
        Ok(Some((direction.index(high, len), found)))
    }
}

fn by_realtime(_: &FileCursor, entry: &EntryObject) -> u64 {
    entry.realtime
}

impl FileCursor {
    fn offset_at(&mut self, index: usize) -> Result<u64, Fault> {
        self.entries.list.get(self.file.arena(), index)
    }

    pub(super) fn entry_at(&mut self, index: usize) -> Result<EntryObject, Fault> {
        let offset = self.offset_at(index)?;
        self.read(offset)
    }

    #[inline]
    pub(super) fn first(&mut self) -> Result<Option<EntryObject>, Fault> {
        if self.landmarks.first.is_none() && self.entries.list.len() > 0 {
            self.landmarks.first = Some(self.entry_at(0)?);
        }
        Ok(self.landmarks.first)
    }

    #[inline]
    pub(super) fn last(&mut self) -> Result<Option<EntryObject>, Fault> {
        if self.landmarks.last.is_none() {
            self.check_count()?;
            let index = self.entries.list.len().checked_sub(1);
            self.landmarks.last = index.map(|index| self.entry_at(index)).transpose()?;
        }
        Ok(self.landmarks.last)
    }

    /// The first and the last entry, whatever is selected.
    pub fn ends(&mut self) -> Result<Option<(EntryObject, EntryObject)>> {
        let ends = self.despite_damage(|cursor| Ok(cursor.last()?.zip(cursor.first()?)))?;
        Ok(ends.flatten().map(|(last, first)| (first, last)))
    }

    /// The last entry's times and boot. Newer headers have them, which saves reading the entry.
    pub(super) fn tail(&mut self) -> Result<Option<EntryObject>> {
        let header = self.file.header();
        if header.compatible_flags & Header::TAIL_ENTRY_BOOT_ID != 0
            && header.state != crate::FileState::Online
            && header.n_entries > 0
            && !header.tail_entry_boot_id.is_null()
        {
            return Ok(Some(EntryObject {
                offset: header.tail_entry_offset.unwrap_or(0),
                seqnum: header.tail_entry_seqnum,
                realtime: header.tail_entry_realtime,
                monotonic: header.tail_entry_monotonic,
                boot_id: header.tail_entry_boot_id,
                ..EntryObject::default()
            }));
        }
        Ok(self.despite_damage(|cursor| Ok(cursor.last()?))?.flatten())
    }

    /// The machine that logged `entry`, if the entry says.
    pub(super) fn machine_of(&self, entry: &EntryObject) -> Option<Id128> {
        const NAME: &[u8] = b"_MACHINE_ID";
        let mut row = Row::default();
        row.load(&self.read(entry.offset).ok()?);
        Id128::parse(value_of(row.get(&self.file, NAME).ok()??, NAME)?)
    }

    /// Searches the list of all entries.
    #[inline]
    fn search(
        &mut self,
        direction: Direction,
        value: impl Fn(&Self, &EntryObject) -> u64,
        target: u64,
    ) -> Result<Option<(usize, u64)>, Fault> {
        let (Some(last), Some(first)) = (self.last()?, self.first()?) else {
            return Ok(None);
        };
        let (ends, len) = ((first, last), self.entries.list.len());
        Search { ends, value }.run(self, direction, target, len, |cursor, index, is_close| {
            let offset = cursor.offset_at(index)?;
            // The next probes are likely to be neighbours, and their misses can overlap.
            for neighbour in [index - 1, index + 1, index.wrapping_sub(2), index + 2]
                .into_iter()
                .filter(|_| is_close)
            {
                cursor.file.prefetch(
                    cursor
                        .entries
                        .list
                        .peek(cursor.file.arena(), neighbour)
                        .wrapping_add(16),
                );
            }
            Ok(offset)
        })
    }

    /// The boots that the file has entries of, sorted.
    pub(super) fn boot_ids(&mut self) -> Result<&[Id128], Fault> {
        if self.landmarks.boots.is_none() {
            let mut boots = self.read_boot_ids()?;
            boots.sort_unstable();
            boots.dedup();
            self.landmarks.boots = Some(boots);
        }
        Ok(self.landmarks.boots.as_deref().unwrap_or_default())
    }

    fn read_boot_ids(&self) -> Result<Vec<Id128>, Fault> {
        const NAME: &[u8] = b"_BOOT_ID";
        let mut boots = Vec::new();
        if let Some(repair) = &self.repair {
            for &offset in repair.entries.iter() {
                boots.push(self.read(offset)?.boot_id);
                boots.dedup();
            }
            return Ok(boots);
        }
        let mut payloads = Payloads::default();
        let mut values = self.file.values(NAME)?;
        while let Some(data) = values.next(&self.file)? {
            boots.extend(Id128::parse(split_payload(payloads.named(&data, NAME)?).1));
        }
        Ok(boots)
    }

    /// The entries that carry the `_BOOT_ID` field of `boot`.
    fn boot_entries(&mut self, boot: Id128) -> Result<&mut EntryList, Fault> {
        let known = self
            .landmarks
            .boot
            .take()
            .filter(|(known, _)| *known == boot);
        let list = match (known, &self.repair) {
            (Some((_, list)), _) => list,
            (None, Some(repair)) => {
                let in_boot =
                    |&offset: &u64| self.read(offset).is_ok_and(|entry| entry.boot_id == boot);
                EntryList::in_memory(repair.entries.iter().copied().filter(in_boot).collect())
            }
            (None, None) => {
                let data = self
                    .file
                    .find_data(&[b"_BOOT_ID=", &boot.to_hex()[..]].concat())?;
                let mut list = data
                    .as_ref()
                    .map(EntryList::postings)
                    .transpose()?
                    .unwrap_or_default();
                // A live file's postings run ahead of the entries that were taken in.
                let last = self.last()?.map_or(0, |last| last.offset);
                list.drop_after(self.file.arena(), last)?;
                list
            }
        };
        Ok(&mut self.landmarks.boot.insert((boot, list)).1)
    }

    fn boot_offset_at(&mut self, index: usize) -> Result<u64, Fault> {
        let (_, list) = self
            .landmarks
            .boot
            .as_mut()
            .expect("the boot was looked up");
        list.get(self.file.arena(), index)
    }

    /// The first and the last entry of `boot`, and how many there are.
    pub(super) fn boot_span(
        &mut self,
        boot: Id128,
    ) -> Result<Option<(EntryObject, EntryObject, usize)>, Fault> {
        let len = self.boot_entries(boot)?.len();
        if len == 0 {
            return Ok(None);
        }
        let (first, last) = (self.boot_offset_at(0)?, self.boot_offset_at(len - 1)?);
        Ok(Some((self.read(first)?, self.read(last)?, len)))
    }

    /// Goes to where `target` says, by the first of libsystemd's rules that this file allows, and
    /// gives the first selected entry from there.
    pub(super) fn locate(
        &mut self,
        direction: Direction,
        target: &Cursor,
    ) -> Result<Option<EntryObject>> {
        let in_series = target
            .in_series()
            .filter(|(id, _)| *id == self.file.header().seqnum_id);
        if let Some((_, seqnum)) = in_series {
            return self.locate_by(direction, Self::ordering_seqnum, seqnum);
        }
        // Most files lack the boot, and their short list of boots says so more cheaply than a lookup.
        if let Some((boot, monotonic)) = target.in_boot()
            && (target.realtime.is_none()
                || self
                    .despite_damage(|cursor| Ok(cursor.boot_ids()?.binary_search(&boot).is_ok()))?
                    == Some(true))
        {
            let found = self.locate_in_boot(direction, boot, monotonic)?;
            // A full file's last entry can be missing from its boot's list, and so fall short.
            let has_reached = |entry: EntryObject| {
                entry.boot_id == boot
                    && direction.ordinal(entry.monotonic) >= direction.ordinal(monotonic)
            };
            if target.realtime.is_none() || found.is_some_and(has_reached) {
                return Ok(found);
            }
        }
        if let Some(realtime) = target.realtime {
            return self.locate_by(direction, by_realtime, realtime);
        }
        self.restart(direction);
        self.advance()
    }

    #[inline]
    fn locate_by(
        &mut self,
        direction: Direction,
        value: impl Fn(&Self, &EntryObject) -> u64 + Copy,
        target: u64,
    ) -> Result<Option<EntryObject>> {
        self.restart(direction);
        if self.despite_damage(|cursor| Ok(cursor.selects_nothing()?))? != Some(false) {
            return Ok(None);
        }
        let found = self.despite_damage(|cursor| Ok(cursor.search(direction, value, target)?))?;
        let Some((index, offset)) = found.flatten() else {
            self.skip_to_end();
            return Ok(None);
        };
        self.from = direction.ordinal(offset);
        self.entries.place(direction, index);
        self.advance()
    }

    /// Past the end of the boot lies whatever follows it in this file.
    fn locate_in_boot(
        &mut self,
        direction: Direction,
        boot: Id128,
        monotonic: u64,
    ) -> Result<Option<EntryObject>> {
        self.restart(direction);
        let from = self.despite_damage(|cursor| {
            let Some((first, last, len)) = cursor.boot_span(boot)? else {
                return Ok(None);
            };
            let search = Search {
                ends: (first, last),
                value: |_: &Self, entry: &EntryObject| entry.monotonic,
            };
            let found = search.run(cursor, direction, monotonic, len, |cursor, index, _| {
                cursor.boot_offset_at(index)
            })?;
            let past_boot = direction
                .ordinal(first.offset)
                .max(direction.ordinal(last.offset))
                + 1;
            Ok(Some(found.map_or(past_boot, |(_, offset)| {
                direction.ordinal(offset)
            })))
        })?;
        let Some(from) = from.flatten() else {
            self.skip_to_end();
            return Ok(None);
        };
        self.from = from;
        self.advance()
    }

    /// Passes all entries that are there now. Going forwards, later ones will still be met.
    pub(super) fn skip_to_end(&mut self) {
        match (self.direction, self.landmarks.last) {
            (Direction::Backward, _) => self.from = END,
            (Direction::Forward, Some(last)) => self.from = last.offset + 1,
            (Direction::Forward, None) => {
                let last = self.despite_damage(|cursor| Ok(cursor.last()?));
                self.from = last
                    .ok()
                    .flatten()
                    .flatten()
                    .map_or(START, |last| last.offset)
                    + 1;
            }
        }
        self.entries.finish();
    }

    /// Goes forwards, to just past the first `count` entries.
    pub(super) fn skip_entries(&mut self, count: u64) -> Result<()> {
        self.restart(Direction::Forward);
        let last = self.despite_damage(|cursor| {
            let index = (count as usize)
                .min(cursor.entries.list.len())
                .checked_sub(1);
            Ok(index.map(|index| cursor.entry_at(index)).transpose()?)
        })?;
        self.jump(last.flatten().map_or(START, |last| last.offset) + 1);
        Ok(())
    }

    /// The index of the last entry before `offset`, and that entry.
    pub(super) fn entry_before(
        &mut self,
        offset: u64,
    ) -> Result<Option<(usize, EntryObject)>, Stop> {
        let found = self.search(
            Direction::Backward,
            |_, entry| entry.offset,
            offset.saturating_sub(1),
        )?;
        Ok(found
            .map(|(index, offset)| self.read(offset).map(|entry| (index, entry)))
            .transpose()?)
    }

    /// The entry that `wanted` describes in every part it has, and its index.
    pub(super) fn find(&mut self, wanted: &Cursor) -> Result<Option<(usize, EntryObject)>> {
        let series = self.file.header().seqnum_id;
        let found = self.despite_damage(|cursor| {
            if let Some(seqnum) = wanted.seqnum
                && let Some((index, offset)) =
                    cursor.search(Direction::Forward, Self::ordering_seqnum, seqnum)?
                && let entry = cursor.read(offset)?
                && wanted.describes(&Cursor::of(series, &entry))
            {
                return Ok(Some((index, entry)));
            }
            // A copy has another sequence number, and a damaged number cannot be searched for.
            let Some(realtime) = wanted.realtime else {
                return Ok(None);
            };
            let start = cursor.search(Direction::Forward, by_realtime, realtime)?;
            for index in start.map_or(usize::MAX, |(index, _)| index)..cursor.entries.list.len() {
                let entry = cursor.entry_at(index)?;
                if entry.realtime != realtime {
                    break;
                } else if wanted.describes(&Cursor::of(series, &entry)) {
                    return Ok(Some((index, entry)));
                }
            }
            Ok(None)
        })?;
        Ok(found.flatten())
    }

    /// Whether journald wrote this file, and its wall clock is known never to go back.
    ///
    /// journald starts a new file when the clock goes back; other writers do not. Before version
    /// 254 it could still copy earlier times in from `/run`, so an older file must also be one boot
    /// whose two clocks kept step.
    pub(super) fn clock_rises(&mut self) -> Result<bool, Fault> {
        const CLOCK_JITTER: u64 = 1_000;
        let path = self.file.path();
        let name = path.file_name().unwrap_or_default().as_bytes();
        let header = self.file.header();
        if header.data_hash_chain_depth.is_none()
            || !(name.starts_with(b"system") || name.starts_with(b"user-"))
        {
            return Ok(false);
        }
        let (machine, is_strict) = (header.machine_id, header.tail_entry_offset.is_some());
        let (Some(last), Some(first)) = (self.last()?, self.first()?) else {
            return Ok(false);
        };
        let kept_step = first.boot_id == last.boot_id
            && last.realtime + first.monotonic + CLOCK_JITTER >= first.realtime + last.monotonic;
        let mut row = Row::default();
        row.load(&last);
        Ok(first.realtime <= last.realtime
            && (is_strict || kept_step)
            && self.machine_of(&last) == Some(machine)
            && matches!(row.get(&self.file, b"_TRANSPORT"), Ok(Some(_))))
    }

    /// [`Self::offsets_within`], if the clock is known to rise. Otherwise any entry may be inside.
    pub fn offsets_by_clock(
        &mut self,
        window: &RangeInclusive<u64>,
    ) -> Result<Option<RangeInclusive<u64>>> {
        let offsets = self.despite_damage(|cursor| match cursor.clock_rises()? {
            true => Ok(Some(cursor.offsets_within(window)?)),
            false => Ok(None),
        })?;
        Ok(offsets.flatten())
    }

    /// A range of offsets that holds every entry inside `window`.
    pub(super) fn offsets_within(
        &mut self,
        window: &RangeInclusive<u64>,
    ) -> Result<RangeInclusive<u64>, Fault> {
        let (mut start, mut end) = (START + 1, END - 1);
        if self.clock_rises()? {
            let mut outside = |direction, time: Option<u64>| match time {
                Some(time) => self.search(direction, by_realtime, time),
                None => Ok(None),
            };
            if let Some((_, too_old)) = outside(Direction::Backward, window.start().checked_sub(1))?
            {
                start = too_old + 1;
            }
            if let Some((_, too_new)) = outside(Direction::Forward, window.end().checked_add(1))? {
                end = too_new - 1;
            }
        }
        Ok(start..=end)
    }
}
