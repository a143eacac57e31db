//! The selected entries of one file, one after another, through growth and damage.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::locate::Landmarks;
use crate::file::{Direction, END, JournalFile, ListCursor, Odometer, Repair, Row, START};
use crate::filter::{Filter, Lookahead, Matcher};
use crate::format::{Cause, EntryObject, Fault};
use crate::{DamagePolicy, Error, Notice, NoticeKind, Result};

/// Up to this many appended entries are tested one by one; more, and the filter is compiled anew.
const LONGEST_FRINGE: usize = 1024;
/// A file that is cut again and again while it is being repaired is given up on.
const MOST_ATTEMPTS: usize = 6;

/// Which entries a reader wants.
#[derive(Clone, Default)]
pub(crate) struct Selection {
    pub filter: Option<Filter>,
    /// Bounds on the realtime of an entry.
    pub window: Option<RangeInclusive<u64>>,
}

/// How a selection is answered in one file.
struct Plan {
    /// Answers for the first `indexed` entries. Later ones, the *fringe*, are tested by their own
    /// items: they are newer than the matcher, or their writer may not have finished linking them.
    matcher: Option<Lookahead>,
    indexed: usize,
    /// The offset of the first entry of the fringe.
    fringe: u64,
    /// No entry outside these offsets is inside the time window.
    offsets: RangeInclusive<u64>,
}

/// Why an attempt to read stopped.
pub(super) enum Stop {
    /// The policy decides.
    Damage(Fault),
    Failure(Error),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Damage(fault)
    }
}

/// A position in one file. It is an offset, so it survives a change of the lists behind it.
pub(crate) struct FileCursor {
    pub file: JournalFile,
    pub(super) direction: Direction,
    /// The ordinal at which the search for the next entry starts.
    pub(super) from: u64,
    pub(super) entries: ListCursor,
    /// Sequence numbers outside this range show damage.
    seqnums: RangeInclusive<u64>,
    odometer: Odometer,
    selection: Option<Arc<Selection>>,
    plan: Option<Box<Plan>>,
    /// For testing entries by their items.
    row: Option<Box<Row>>,
    pub(super) repair: Option<Arc<Repair>>,
    pub(super) landmarks: Landmarks,
    /// The file was emptied, or cannot be read any further.
    abandoned: bool,
}

impl FileCursor {
    pub fn new(file: JournalFile, selection: Option<Arc<Selection>>) -> Self {
        let mut cursor = Self {
            direction: Direction::Forward,
            from: START + 1,
            entries: ListCursor::default(),
            seqnums: 0..=0,
            odometer: Odometer::default(),
            selection,
            plan: None,
            row: None,
            repair: file.repair(),
            landmarks: Landmarks::default(),
            abandoned: false,
            file,
        };
        cursor.relist();
        cursor
    }

    /// Forgets all that was derived from the file's lists.
    fn relist(&mut self) {
        self.entries = ListCursor::new(self.file.entries(self.repair.as_deref()));
        self.plan = None;
        self.forget_ends();
    }

    fn forget_ends(&mut self) {
        let header = self.file.header();
        self.landmarks = Landmarks::default();
        self.seqnums = match self.repair {
            Some(_) => 0..=u64::MAX,
            None => header.head_entry_seqnum..=header.tail_entry_seqnum,
        };
    }

    pub fn select(&mut self, selection: Option<Arc<Selection>>) {
        self.selection = selection;
        self.plan = None;
    }

    /// Goes to the start of the file, as seen in `direction`.
    #[inline]
    pub fn restart(&mut self, direction: Direction) {
        self.direction = direction;
        self.jump(START + 1);
    }

    /// Goes to the ordinal `from`, which may lie behind.
    #[inline]
    pub fn jump(&mut self, from: u64) {
        self.from = from;
        self.entries.rewind();
        self.odometer = Odometer::default();
        if let Some(matcher) = self.plan.as_mut().and_then(|plan| plan.matcher.as_mut()) {
            matcher.rewind();
        }
    }

    /// Whether every entry is selected, and no damage has been met.
    #[inline]
    pub(super) fn is_plain(&self) -> bool {
        self.selection.is_none() && self.repair.is_none()
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned
    }

    /// How many entries the file has at this moment, if that can be more than were taken in.
    #[inline]
    pub fn live_entry_count(&self) -> Option<u64> {
        (self.file.may_grow() && !self.abandoned).then(|| self.file.live_entry_count())
    }

    /// Takes in the entries up to `entry_count`, and says whether there are any. A forward position
    /// stays valid.
    pub fn refresh(&mut self, entry_count: u64) -> Result<bool> {
        let extent = |file: &JournalFile| (file.header().n_entries, file.arena().bytes.len());
        let before = extent(&self.file);
        if let Err(error) = self.file.refresh(entry_count) {
            return self.give_up(error).map(|()| false);
        }
        if extent(&self.file) == before {
            return Ok(false);
        }
        if self.repair.is_some() || entry_count < before.0 || self.direction == Direction::Backward
        {
            self.repair = self.file.repair();
            self.relist();
            return Ok(true);
        }
        self.entries
            .list
            .grow(self.file.header().entry_array_offset, entry_count);
        self.forget_ends();
        let len = self.entries.list.len();
        self.plan = self.plan.take().and_then(|mut plan| {
            plan.fringe = self.fringe_after(plan.indexed).ok()?;
            (plan.matcher.is_none() || len - plan.indexed <= LONGEST_FRINGE).then_some(plan)
        });
        Ok(true)
    }

    /// The next selected entry.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<Option<EntryObject>> {
        let mut next = [EntryObject::default()];
        if self.look_ahead(&mut next, |_| true) == 0 {
            return self.advance_with_care();
        }
        self.pass(self.entries.passed() + 1, next[0].offset);
        Ok(Some(next[0]))
    }

    /// Fills `room` with the next entries for as long as `accept` agrees and they are the usual case:
    /// no selection, no damage, and neither end of the file. Says how many, and does not move.
    #[inline(always)]
    pub(super) fn look_ahead(
        &mut self,
        room: &mut [EntryObject],
        accept: impl Fn(&EntryObject) -> bool,
    ) -> usize {
        if self.selection.is_some() {
            return 0;
        }
        let mut filled = 0;
        self.file.arena().with_fixed_layout(
            #[inline(always)]
            |arena| {
                let Some(mut following) = self.entries.following(arena, self.direction, self.from)
                else {
                    return;
                };
                while filled < room.len()
                    && let Some((offset, ahead)) = following.next()
                    && let Ok(entry) = arena.entry(offset)
                    && self.is_in_line(&entry)
                    && accept(&entry)
                {
                    self.file.prefetch_entry(ahead);
                    room[filled] = entry;
                    filled += 1;
                }
            },
        );
        if let Some(last) = room[..filled].last() {
            self.odometer.visit(&self.file, last.offset);
        }
        filled
    }

    /// Moves past an entry that [`Self::look_ahead`] gave, which is the `passed`th of the list.
    #[inline(always)]
    pub(super) fn pass(&mut self, passed: usize, offset: u64) {
        let ordinal = self.direction.ordinal(offset);
        self.entries.pass(passed, ordinal);
        self.from = ordinal + 1;
    }

    #[inline(never)]
    fn advance_with_care(&mut self) -> Result<Option<EntryObject>> {
        Ok(self.despite_damage(Self::next_selected)?.flatten())
    }

    /// Reads the entry at `ordinal`, and moves past it.
    #[inline(always)]
    fn visit(&mut self, ordinal: u64) -> Result<EntryObject, Fault> {
        let entry = self.read(self.direction.ordinal(ordinal))?;
        self.odometer.visit(&self.file, entry.offset);
        self.from = ordinal + 1;
        Ok(entry)
    }

    #[inline(always)]
    pub(super) fn read(&self, offset: u64) -> Result<EntryObject, Fault> {
        let entry = self.file.arena().entry(offset)?;
        if !self.is_in_line(&entry) {
            return Err(Cause::WildSeqnum.at(offset));
        }
        Ok(entry)
    }

    #[inline(always)]
    fn is_in_line(&self, entry: &EntryObject) -> bool {
        *self.seqnums.start() <= entry.seqnum && entry.seqnum <= *self.seqnums.end()
    }

    /// The sequence number to order `entry` by: its own, unless that is damaged.
    #[inline(always)]
    pub fn ordering_seqnum(&self, entry: &EntryObject) -> u64 {
        match &self.repair {
            None => entry.seqnum,
            Some(repair) => repair.seqnum(entry.offset, entry.seqnum),
        }
    }

    fn next_selected(&mut self) -> Result<Option<EntryObject>, Stop> {
        loop {
            let (ordinal, is_proven) = self.next_candidate()?;
            if ordinal == END {
                return Ok(None);
            }
            let entry = self.visit(ordinal)?;
            match self.passes(&entry, is_proven) {
                Ok(true) => return Ok(Some(entry)),
                Ok(false) => {}
                Err(error) => {
                    self.from = ordinal;
                    return Err(Stop::Failure(error));
                }
            }
        }
    }

    /// Whether `entry` is selected, judged by the entry alone.
    pub fn selects(&mut self, entry: &EntryObject) -> Result<bool> {
        self.passes(entry, false)
    }

    #[inline(always)]
    fn passes(&mut self, entry: &EntryObject, filter_is_proven: bool) -> Result<bool> {
        let Some(selection) = &self.selection else {
            return Ok(true);
        };
        if selection
            .window
            .as_ref()
            .is_some_and(|window| !window.contains(&entry.realtime))
        {
            return Ok(false);
        }
        let Some(filter) = selection.filter.as_ref().filter(|_| !filter_is_proven) else {
            return Ok(true);
        };
        let row = self.row.get_or_insert_default();
        row.load(entry);
        filter.accepts(&self.file, row)
    }

    /// The ordinal of the next entry that may be selected, and whether the indexes prove that it
    /// passes the filter.
    #[inline]
    fn next_candidate(&mut self) -> Result<(u64, bool), Fault> {
        if self.from == END {
            return Ok((END, false));
        }
        self.make_plan()?;
        let direction = self.direction;
        let Some(plan) = &mut self.plan else {
            return Ok((self.next_listed(self.from)?, true));
        };
        let ends = [*plan.offsets.start(), *plan.offsets.end()].map(|end| direction.ordinal(end));
        let (first, last) = (ends[direction.index(0, 2)], ends[direction.index(1, 2)]);
        let from = self.from.max(first);
        let inside = |ordinal| if ordinal <= last { ordinal } else { END };
        let Some(matcher) = &mut plan.matcher else {
            return Ok((inside(self.next_listed(from)?), false));
        };
        let fringe = plan.fringe;
        let arena = self.file.arena();
        let in_fringe = |ordinal| direction.ordinal(ordinal) >= fringe;
        match direction {
            Direction::Forward => {
                let ordinal = if in_fringe(from) {
                    END
                } else {
                    matcher.seek(&self.file, direction, from)?
                };
                if !in_fringe(ordinal) || fringe == END {
                    return Ok((inside(ordinal), true));
                }
                Ok((inside(self.next_listed(from.max(fringe))?), false))
            }
            Direction::Backward => {
                if in_fringe(from) {
                    let ordinal = self.entries.seek(arena, direction, from)?;
                    if in_fringe(ordinal) {
                        return Ok((inside(ordinal), false));
                    }
                }
                let from = from.max(direction.ordinal(fringe - 1));
                Ok((inside(matcher.seek(&self.file, direction, from)?), true))
            }
        }
    }

    fn next_listed(&mut self, from: u64) -> Result<u64, Fault> {
        let following = self
            .entries
            .following(self.file.arena(), self.direction, from);
        if let Some((_, ahead)) = following.and_then(|mut following| following.next()) {
            self.file.prefetch_entry(ahead);
        }
        let ordinal = self.entries.seek(self.file.arena(), self.direction, from)?;
        let at_tail = match self.direction {
            Direction::Forward => ordinal == END,
            Direction::Backward => self.from == START + 1,
        };
        if at_tail {
            self.check_count()?;
        }
        Ok(ordinal)
    }

    /// Notices a header that counts too few entries.
    pub(super) fn check_count(&mut self) -> Result<(), Fault> {
        let (arena, len) = (self.file.arena(), self.entries.list.len());
        let mut is_filled =
            |index| self.repair.is_none() && self.entries.list.get(arena, index).is_ok();
        // A writer fills a slot, and then counts it. So one may be uncounted, but never two.
        if is_filled(len) && (self.file.is_settled() || is_filled(len + 1) && !self.file.has_news())
        {
            return Err(Cause::BadCount.at(crate::Header::N_ENTRIES_AT as u64));
        }
        Ok(())
    }

    #[inline]
    fn make_plan(&mut self) -> Result<(), Fault> {
        if self.plan.is_none()
            && let Some(selection) = self.selection.clone()
        {
            self.plan = Some(self.plan_for(&selection)?);
        }
        Ok(())
    }

    #[inline(never)]
    fn plan_for(&mut self, selection: &Selection) -> Result<Box<Plan>, Fault> {
        let offsets = match &selection.window {
            Some(window) => self.offsets_within(window)?,
            None => START + 1..=END - 1,
        };
        let filter = selection.filter.as_ref().filter(|_| self.repair.is_none());
        let matcher = filter
            .map(|filter| Matcher::compile(filter, &self.file).map(Lookahead::new))
            .transpose()?;
        // Asked after the lookups, so that it speaks for them.
        let half_linked = matcher.is_some() && !self.file.is_settled();
        let indexed = self.entries.list.len().saturating_sub(half_linked.into());
        let fringe = match self.fringe_after(indexed)? {
            END if half_linked => START + 2,
            fringe => fringe,
        };
        Ok(Box::new(Plan {
            matcher,
            indexed,
            fringe,
            offsets,
        }))
    }

    fn fringe_after(&mut self, indexed: usize) -> Result<u64, Fault> {
        if indexed >= self.entries.list.len() {
            return Ok(END);
        }
        self.entries.list.get(self.file.arena(), indexed)
    }

    /// Whether the indexes show that no entry is selected.
    pub(super) fn selects_nothing(&mut self) -> Result<bool, Fault> {
        self.make_plan()?;
        let is_empty = |plan: &Plan| {
            plan.fringe == END && plan.matcher.as_ref().is_some_and(|m| m.matcher.most() == 0)
        };
        Ok(self.plan.as_deref().is_some_and(is_empty))
    }

    /// The number of selected entries. Entries are read only where the indexes cannot tell.
    pub fn count(&mut self) -> Result<u64> {
        self.restart(Direction::Forward);
        let counted = self.despite_damage(|cursor| {
            cursor.jump(START + 1);
            // A lost tail is the common damage, and one entry shows it.
            cursor.last()?;
            cursor.make_plan()?;
            let timed = cursor
                .selection
                .as_ref()
                .is_some_and(|selection| selection.window.is_some());
            match cursor.plan.as_deref() {
                None => return Ok(cursor.entries.list.len() as u64),
                Some(Plan {
                    matcher:
                        Some(Lookahead {
                            matcher: Matcher::List(only),
                            ..
                        }),
                    fringe: END,
                    ..
                }) if !timed => {
                    return Ok(only.list.len() as u64);
                }
                Some(_) => {}
            }
            let mut count = 0;
            loop {
                match cursor.next_candidate()? {
                    (END, _) => return Ok(count),
                    (ordinal, true) if !timed => cursor.from = ordinal + 1,
                    _ if cursor.next_selected()?.is_none() => return Ok(count),
                    _ => {}
                }
                count += 1;
            }
        })?;
        Ok(counted.unwrap_or(0))
    }

    /// Runs `attempt` until it meets no damage, applying the policy in between. `None` if the file
    /// had to be abandoned.
    #[inline]
    pub(super) fn despite_damage<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> Result<T, Stop>,
    ) -> Result<Option<T>> {
        let mut attempts = 0;
        while !self.abandoned {
            match attempt(self) {
                Ok(value) => return Ok(Some(value)),
                Err(Stop::Failure(error)) => return Err(error),
                Err(Stop::Damage(fault)) => self.mend(fault, attempts)?,
            }
            attempts += 1;
        }
        Ok(None)
    }

    #[cold]
    fn mend(&mut self, fault: Fault, attempts: usize) -> Result<()> {
        let unread = self.unread_entries(self.from);
        let outcome = if self.file.is_wiped() && self.file.policy() == DamagePolicy::Salvage {
            self.abandon("the file was emptied before it was read to its end", unread);
            Ok(())
        } else if attempts == 0 && self.file.may_grow() {
            // It may have been a writer caught between two stores, or past the known end.
            self.file.extend().map(drop)
        } else if attempts < MOST_ATTEMPTS {
            let same = |theirs: &Arc<Repair>| {
                self.repair
                    .as_ref()
                    .is_some_and(|ours| Arc::ptr_eq(ours, theirs))
            };
            let by_another_cursor = self.file.repair().filter(|theirs| !same(theirs));
            let repair = by_another_cursor.map_or_else(|| self.file.recover(fault), Ok);
            repair.map(|repair| self.repair = Some(repair))
        } else {
            Err(self.file.error(fault))
        };
        if !self.abandoned {
            self.relist();
        }
        outcome.or_else(|error| self.give_up(error))
    }

    /// How many listed entries lie at or after the ordinal `from`, if that is known without reading.
    pub(super) fn unread_entries(&self, from: u64) -> Option<u64> {
        self.selection
            .is_none()
            .then(|| self.entries.remaining_from(from) as u64)
    }

    /// Whether a selected entry lies at or after `offset`.
    pub(super) fn has_entries_after(&self, offset: u64) -> bool {
        let mut probe = Self::new(self.file.clone(), self.selection.clone());
        probe.jump(offset);
        !matches!(probe.advance(), Ok(None))
    }

    /// Under salvage, one file's failure must not stop the others.
    fn give_up(&mut self, error: Error) -> Result<()> {
        if self.file.policy() != DamagePolicy::Salvage {
            return Err(error);
        }
        self.abandon(
            &format!("the file cannot be read further: {}", error.cause()),
            None,
        );
        Ok(())
    }

    pub(super) fn abandon(&mut self, why: &str, lost_entries: Option<u64>) {
        let notice = Notice::new(NoticeKind::Gap, &self.file.path(), why.to_owned());
        self.file.context().report(notice.losing(lost_entries));
        self.abandoned = true;
        self.entries = ListCursor::default();
    }
}
