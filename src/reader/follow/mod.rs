//! Waiting for new entries.

pub(super) mod checkpoint;
mod gaps;
pub(super) mod late;
#[cfg_attr(target_os = "linux", path = "inotify.rs")]
#[cfg_attr(not(target_os = "linux"), path = "timer.rs")]
pub(super) mod watch;

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use super::sources::{Events, Origin};
use super::{Bounds, Reader};
use crate::{Error, Result};
use watch::Watch;

/// How often to look where no notification comes, as on a network file system.
const RECHECK_INTERVAL: Duration = Duration::from_secs(2);
/// Counts are read until two readings agree, but no more often than this.
const MOST_READINGS: usize = 16;

/// What [`Reader::process`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Nothing.
    Nop = 0,
    /// Entries may have been appended.
    Append = 1,
    /// Files came or went. The position stays valid: just step on.
    Invalidate = 2,
}

impl Reader {
    /// Takes in what was appended to the open files, and says whether there was anything.
    pub(super) fn take_in_appends(&mut self) -> Result<bool> {
        let has_news = |&slot: &usize| self.merge.cursors[slot].file.has_news();
        if self.bounds == Bounds::Snapshot || !self.sources.growing.iter().any(has_news) {
            return Ok(false);
        }
        let grown = self.refresh_cursors(false)?;
        if grown.is_empty() {
            return Ok(false);
        }
        self.position.forget_survey();
        self.renew_offers(u64::MAX, |slot| grown.binary_search(&slot).is_ok())?;
        Ok(true)
    }

    /// Gives the slots that have grown. With `all`, files that have no new entry have their header
    /// read again too.
    pub(super) fn refresh_cursors(&mut self, all: bool) -> Result<Vec<usize>> {
        let (cursors, growing) = (&mut self.merge.cursors, &mut self.sources.growing);
        // One writer fills several files. Counts that are read at one instant keep its order.
        let read_counts = || growing.iter().map(|&slot| cursors[slot].live_entry_count());
        let mut counts = Vec::from_iter(read_counts());
        for _ in 1..MOST_READINGS {
            if read_counts().eq(counts.iter().copied()) {
                break;
            }
            counts = read_counts().collect();
        }
        let (mut grown, mut failure) = (Vec::new(), None);
        for (&slot, count) in growing.iter().zip(counts) {
            let cursor = &mut cursors[slot];
            let count = count.filter(|&count| all || cursor.file.lags_behind(count));
            match count.map(|count| cursor.refresh(count)) {
                Some(Ok(true)) => grown.push(slot),
                Some(Err(error)) => failure = Some(error),
                _ => {}
            }
        }
        if all {
            growing.retain(|&slot| cursors[slot].file.may_grow());
        }
        if !grown.is_empty() {
            self.merge.files_changed();
        }
        // What has grown must be offered first. The error comes again with the next look.
        failure.filter(|_| grown.is_empty()).map_or(Ok(grown), Err)
    }

    /// Looks for new entries and files now, without waiting for a notification.
    ///
    /// Stepping finds appended entries by itself, except under a filter: that keeps the entries it
    /// first found until this is called, or until the reader [watches](Self::watch_fd).
    pub fn refresh(&mut self) -> Result<Change> {
        if self.bounds == Bounds::Snapshot {
            return Ok(Change::Nop);
        }
        let has_grown = self.take_in_appends()?;
        let events = Events {
            is_unknown: true,
            ..Events::default()
        };
        Ok(match (self.rescan(&events)?, has_grown) {
            (true, _) => Change::Invalidate,
            (false, true) => Change::Append,
            (false, false) => Change::Nop,
        })
    }

    fn watch(&mut self) -> Result<&Watch> {
        if self.sources.watch.is_none() {
            if matches!(self.sources.origin, Origin::Descriptors) {
                return Err(Error::os(
                    watch::NO_PATHS,
                    "files that came as descriptors cannot be watched",
                ));
            } else if self.bounds == Bounds::Snapshot {
                return Err(Error::invalid("a snapshot cannot be watched"));
            }
            self.sources.watch = Some(Watch::new()?);
            self.refreshes_filter = true;
            self.refresh()?;
        }
        Ok(self.sources.watch.as_ref().expect("it was just set"))
    }

    /// Whether the reader has begun to watch its directories.
    pub(crate) fn is_watching(&self) -> bool {
        self.sources.watch.is_some()
    }

    /// A descriptor for `poll` or an async runtime. When it is readable, or when
    /// [`Self::watch_deadline`] has passed, call [`Self::process`] and then step until the end.
    ///
    /// # Errors
    /// The reader has snapshot bounds or was opened on descriptors, or the kernel refuses a watch.
    pub fn watch_fd(&mut self) -> Result<BorrowedFd<'_>> {
        Ok(self.watch()?.fd())
    }

    /// When to call [`Self::process`] even if the descriptor is silent. `None` if it is reliable.
    pub fn watch_deadline(&mut self) -> Result<Option<Instant>> {
        let watch = self.watch()?;
        Ok((!watch.is_reliable()).then(|| watch.last_rescan + RECHECK_INTERVAL))
    }

    /// Whether every change to these files will wake [`Self::watch_fd`].
    pub fn is_watch_reliable(&self) -> bool {
        match &self.sources.watch {
            Some(watch) => watch.is_reliable(),
            None => self
                .list()
                .directories
                .iter()
                .all(|directory| watch::is_local(directory)),
        }
    }

    /// Takes in the changes that the descriptor has announced. It never blocks.
    pub fn process(&mut self) -> Result<Change> {
        let Some(watch) = &mut self.sources.watch else {
            return Ok(Change::Nop);
        };
        let events = watch.drain()?;
        if !watch.is_reliable() && watch.last_rescan.elapsed() >= RECHECK_INTERVAL {
            watch.last_rescan = Instant::now();
            let events = Events {
                is_unknown: true,
                ..events.unwrap_or_default()
            };
            let has_grown = self.take_in_appends()?;
            return Ok(self.digest(&events)?.unwrap_or(if has_grown {
                Change::Append
            } else {
                Change::Nop
            }));
        }
        match events {
            Some(events) => Ok(self.digest(&events)?.unwrap_or(Change::Append)),
            None if self.sources.is_unsettled() => {
                Ok(self.digest(&Events::default())?.unwrap_or(Change::Nop))
            }
            None => Ok(Change::Nop),
        }
    }

    /// Acts on `events`. Gives an answer only if files came or went.
    fn digest(&mut self, events: &Events) -> Result<Option<Change>> {
        if events.is_structural
            || events.is_unknown
            || self.sources.is_unsettled()
            || events.touched.iter().any(|path| self.wants_retry(path))
        {
            return Ok(self.rescan(events)?.then_some(Change::Invalidate));
        }
        self.take_in_appends()?;
        Ok(None)
    }

    /// Blocks until something changes or `timeout` is over, then acts as [`Self::process`].
    ///
    /// The first call starts the watch and returns at once, since changes before it are unknown.
    ///
    /// ```no_run
    /// let mut reader = journalkit::DirectoryReader::open("/var/log/journal")?;
    /// reader.seek_tail();
    /// loop {
    ///     while reader.next()? {
    ///         println!("{}", reader.get_cursor()?);
    ///     }
    ///     reader.wait(None)?;
    /// }
    /// # Ok::<(), journalkit::Error>(())
    /// ```
    pub fn wait(&mut self, timeout: Option<Duration>) -> Result<Change> {
        if !self.is_watching() {
            self.watch()?;
            let is_empty = self.merge.cursors.is_empty() && self.sources.directories.is_empty();
            return Ok(if is_empty {
                Change::Append
            } else {
                Change::Invalidate
            });
        }
        let end = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            let deadline = end.into_iter().chain(self.watch_deadline()?).min();
            self.watch()?.block(deadline)?;
            let change = self.process()?;
            if change != Change::Nop || end.is_some_and(|end| Instant::now() >= end) {
                return Ok(change);
            }
        }
    }
}
