//! Saying where the next step lands. No file is searched until that step.

use super::Anchor;
use crate::reader::{Bounds, Cursor, FileCursor, Reader};
use crate::{Direction, Id128, Result};

impl Reader {
    /// Goes before the first entry.
    pub fn seek_head(&mut self) {
        self.seek(Anchor::Head);
    }

    /// Goes past the last entry. Stepping forwards then gives what is appended from now on.
    pub fn seek_tail(&mut self) {
        let count = |cursor: &FileCursor| {
            let live = cursor
                .live_entry_count()
                .filter(|_| self.bounds == Bounds::Live);
            (cursor.file.serial(), live.unwrap_or(u64::MAX))
        };
        self.seek(Anchor::Tail(self.merge.cursors.iter().map(count).collect()));
    }

    /// Goes to a wall-clock time, in microseconds since the epoch.
    ///
    /// Like libsystemd, this assumes that the clock never went back. [`Self::set_time_window`]
    /// does not.
    pub fn seek_realtime(&mut self, realtime: u64) {
        self.seek(Anchor::Target(Cursor {
            realtime: Some(realtime),
            ..Cursor::default()
        }));
    }

    /// Goes to a time in microseconds since the start of a boot.
    pub fn seek_monotonic(&mut self, boot_id: Id128, monotonic: u64) {
        self.seek(Anchor::Target(Cursor {
            boot_id: Some(boot_id),
            monotonic: Some(monotonic),
            ..Cursor::default()
        }));
    }

    /// Goes to a cursor. If its entry exists, the next step in either direction lands on it, and
    /// further steps continue exactly as a read from the start would. A reader that has reached the
    /// end, and seeks to the entry that it is on, goes on delivering all that arrives.
    ///
    /// # Errors
    /// The cursor has no sequence number with its ID, no boot with its time, and no realtime.
    pub fn seek_cursor(&mut self, cursor: &Cursor) -> Result<()> {
        cursor.check_seekable()?;
        let own = self.position.repeats.or_else(|| self.get_cursor().ok());
        if self.late.is_following() && own == Some(*cursor) {
            self.put_back(*cursor);
        } else {
            self.seek(Anchor::Target(*cursor));
        }
        Ok(())
    }

    /// Leaves the reader's entry, whose cursor is `own`, and has the next step give it again.
    pub(crate) fn put_back(&mut self, own: Cursor) {
        self.leave_entry();
        self.position.repeats = Some(own);
    }

    /// Selects the first entry at or beyond `cursor` along `direction`. False if there is none.
    ///
    /// ```
    /// # use journalkit::{Direction, DirectoryReader};
    /// let mut reader = DirectoryReader::open("tests/fixtures/sample")?;
    /// reader.skip(Direction::Forward, 5)?;
    /// let fifth = reader.get_cursor()?;
    /// assert!(reader.seek_cursor_direction(&fifth, Direction::Backward)?);
    /// assert!(reader.test_cursor(&fifth)?);
    /// # Ok::<(), journalkit::Error>(())
    /// ```
    pub fn seek_cursor_direction(&mut self, cursor: &Cursor, direction: Direction) -> Result<bool> {
        self.seek_cursor(cursor)?;
        self.step(direction)
    }

    /// Whether the next step is relative to an entry, and not to a seek.
    pub(crate) fn is_anchored_on_entry(&self) -> bool {
        matches!(self.position.anchor, Anchor::Current | Anchor::Passed(_))
            && self.position.repeats.is_none()
    }

    /// At the head or the tail, the direction in which the entries lie.
    pub(crate) fn way_in(&self) -> Option<Direction> {
        match self.position.anchor {
            Anchor::Head => Some(Direction::Forward),
            Anchor::Tail(_) => Some(Direction::Backward),
            _ => None,
        }
    }
}
