//! The companion of a cursor file, for journals that several machines write.
//!
//! Their entries arrive out of order, so one cursor cannot say what is new. The cursor file stays as
//! journalctl writes it. A record in its companion has three lines: a cursor, the matches, and a
//! checkpoint. It counts only while the first two hold.

use std::collections::HashSet;
use std::io::ErrorKind::{InvalidFilename, NotFound};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use journalkit::{Checkpoint, Cursor, Header, Id128, Reader};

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
            Err(error) if matches!(error.kind(), NotFound | InvalidFilename) => return Ok(None),
            text => text?,
        };
        let lines = Vec::from_iter(text.trim_start_matches('\u{feff}').lines());
        let heading = heading(options, cursor);
        let record = lines
            .chunks(3)
            .find(|record| record.iter().take(2).eq(&heading));
        Ok(record
            .map(|record| record.get(2).unwrap_or(&"").parse())
            .transpose()?)
    };
    read().with_context(|| {
        format!(
            "cannot read {}; delete it to go by the cursor alone",
            path.display()
        )
    })
}

/// Whether the files are a collector's, or are not in one order of writing.
fn has_several_writers(reader: &Reader) -> bool {
    let headers = reader.headers();
    let differ = |id: fn(&Header) -> Id128| {
        HashSet::<_>::from_iter(headers.iter().map(|(_, header)| id(header))).len() > 1
    };
    let mut names = headers.iter().filter_map(|(path, _)| path.file_name());
    names.any(|name| name.as_bytes().starts_with(b"remote-"))
        || differ(|header| header.seqnum_id) && differ(|header| header.tail_entry_boot_id)
}

/// Saves how far `reader` has come, where `cursor` is not enough. The record of the cursor file as it
/// still is stays too, in case that is not replaced, or is put back after a failed delivery.
pub fn save(options: &Options, reader: &mut Reader, cursor: &Cursor) -> Result<()> {
    let Some(cursor_path) = options.position.forward_cursor_file() else {
        return Ok(());
    };
    let path = beside(cursor_path);
    if !(options.query.source.merge || has_several_writers(reader) || path.exists()) {
        return Ok(());
    }
    let record =
        |cursor, checkpoint| format!("{}\n{checkpoint}\n", heading(options, &cursor).join("\n"));
    let mut text = record(*cursor, reader.checkpoint()?);
    if let Some(old) = cursor_file::load(cursor_path)?
        && let Some(checkpoint) = load(options, &old)?
    {
        text += &record(old, checkpoint);
    }
    cursor_file::replace(&path, &text).with_context(|| format!("cannot save {}", path.display()))
}
