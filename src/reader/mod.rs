//! What comes next across files?

mod cursor;
mod entry;
mod field_names;
mod file_cursor;
mod follow;
mod groups;
mod merge;
mod open;
mod position;
mod selecting;
mod sources;
mod summary;
mod unique;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

pub use cursor::Cursor;
pub use entry::Entry;
pub(crate) use field_names::FieldNames;
pub(crate) use file_cursor::FileCursor;
pub(crate) use file_cursor::plan::Selection;
pub use follow::Change;
pub use follow::checkpoint::Checkpoint;
pub(crate) use merge::Merge;
pub(crate) use open::wraps_reader;
pub use open::{Bounds, DirectoryReader, FileReader, ReaderOptions};
pub use sources::discovery::{Namespaces, Scope};
pub use summary::Boot;
pub(crate) use summary::group_by_spans;
pub(crate) use unique::UniqueValues;

use crate::file::{Context, JournalFile, Row};
use crate::filter::Matches;
use crate::format::EntryObject;
use crate::{Header, Notice, RecoveryStatus};

/// Reads any number of journal files as one journal, in libsystemd's order, each entry once.
///
/// [`FileReader`], [`DirectoryReader`] and [`SdJournal`](crate::SdJournal) open one, and
/// dereference to it.
///
/// A reader starts before the first entry. A seek says where the next step lands, and leaves the
/// reader on no entry. A step that finds nothing changes nothing.
///
/// ```
/// let mut reader = journalkit::DirectoryReader::open("tests/fixtures/sample")?;
/// reader.add_match("PRIORITY=3")?;
/// while reader.next()? {
///     assert_eq!(reader.get_value("PRIORITY")?, Some(&b"3"[..]));
/// }
/// # Ok::<(), journalkit::Error>(())
/// ```
pub struct Reader {
    merge: Merge,
    position: position::Position,
    /// The entry that was stepped to last, its file's slot, and its payloads once they are asked for.
    entry: EntryObject,
    slot: usize,
    row: Row,
    #[cfg(feature = "capi")]
    loan: crate::file::Loan,
    matches: Matches,
    window: Option<RangeInclusive<u64>>,
    /// What the cursors were last told to select.
    selection: Option<Arc<Selection>>,
    selection_is_stale: bool,
    /// Whether a filter takes in appended entries without being asked to.
    pub(crate) refreshes_filter: bool,
    bounds: Bounds,
    sources: sources::Sources,
    late: follow::late::LateArrivals,
    context: Arc<Context>,
}

/// The files that were opened after the one with this serial, which may be gone.
fn opened_after(files: &[FileCursor], serial: u64) -> &[FileCursor] {
    &files[files.partition_point(|cursor| cursor.file.serial() <= serial)..]
}

impl Reader {
    /// One for each file, in the order they were opened.
    pub(crate) fn cursors(&self) -> &[FileCursor] {
        &self.merge.cursors
    }

    /// The slot of the file with this serial, or where the next later file is.
    fn slot_of(&self, serial: u64) -> Result<usize, usize> {
        self.merge
            .cursors
            .binary_search_by_key(&serial, |cursor| cursor.file.serial())
    }

    pub(crate) fn files(&self) -> impl ExactSizeIterator<Item = &JournalFile> {
        self.merge.cursors.iter().map(|cursor| &cursor.file)
    }

    /// The path and header of every open file, in the order they were opened.
    pub fn headers(&self) -> Vec<(PathBuf, Header)> {
        self.files()
            .map(|file| (file.path().to_path_buf(), file.header().clone()))
            .collect()
    }

    /// The loss seen so far, for each file that has any.
    pub fn recovery_statuses(&self) -> Vec<RecoveryStatus> {
        self.files()
            .filter_map(JournalFile::recovery_status)
            .collect()
    }

    /// The skipped files, recoveries and gaps that have not been taken yet, oldest first.
    pub fn notices(&self) -> Vec<Notice> {
        self.context.notices().iter().cloned().collect()
    }

    /// From now on, also passes each notice to `listener` as it arises, on whichever thread reads.
    pub fn on_notice(&mut self, listener: impl FnMut(&Notice) + Send + 'static) {
        self.context.listen(Box::new(listener));
    }

    /// The directories that were searched for files.
    pub fn directories(&self) -> Vec<PathBuf> {
        self.list().directories
    }

    /// Takes the oldest notice. Only the latest 65,536 are kept.
    pub fn take_notice(&mut self) -> Option<Notice> {
        self.context.notices().pop_front()
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut reader = f.debug_struct("Reader");
        reader
            .field("files", &self.files().len())
            .field("cursor", &self.get_cursor().ok());
        reader.finish_non_exhaustive()
    }
}
