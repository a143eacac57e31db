//! The companion of a cursor file, for journals that several machines write.
//!
//! Their entries arrive out of order, so one cursor cannot say what is new. The cursor file stays as
//! journalctl writes it. Its companion has three lines: that cursor, the matches, and a checkpoint.
//! It counts only while the first two still hold.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use journalkit::{Checkpoint, Cursor, FileState, Reader};

use super::cursor_file;
use crate::options::Options;

fn beside(cursor_file: &Path) -> PathBuf {
    cursor_file.with_added_extension("checkpoint")
}

fn heading(options: &Options, cursor: &Cursor) -> [String; 2] {
    [cursor.to_string(), options.query.matches.fingerprint()]
}

/// The checkpoint that goes with `cursor`, if there is one.
pub fn load(options: &Options, cursor: &Cursor) -> Result<Option<Checkpoint>> {
    let Some(path) = options.position.forward_cursor_file().map(beside) else {
        return Ok(None);
    };
    let read = || -> Result<_> {
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text?,
        };
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        if !lines.by_ref().take(2).eq(heading(options, cursor)) {
            return Ok(None);
        }
        Ok(Some(lines.next().unwrap_or_default().parse()?))
    };
    read().with_context(|| {
        format!(
            "cannot read {}; delete it to go by the cursor alone",
            path.display()
        )
    })
}

/// Whether files of more than one boot can still grow.
fn has_several_writers(reader: &Reader) -> bool {
    let headers = reader.headers().into_iter().map(|(_, header)| header);
    let open = headers.filter(|header| header.state != FileState::Archived && header.n_entries > 0);
    HashSet::<_>::from_iter(open.map(|header| header.tail_entry_boot_id)).len() > 1
}

/// Saves how far `reader` has come, where `cursor` is not enough.
pub fn save(options: &Options, reader: &mut Reader, cursor: &Cursor) -> Result<()> {
    let path = options.position.forward_cursor_file().map(beside);
    let Some(path) = path.filter(|path| has_several_writers(reader) || path.exists()) else {
        return Ok(());
    };
    let text = format!(
        "{}\n{}\n",
        heading(options, cursor).join("\n"),
        reader.checkpoint()?
    );
    cursor_file::replace(&path, &text).with_context(|| format!("cannot save {}", path.display()))
}
