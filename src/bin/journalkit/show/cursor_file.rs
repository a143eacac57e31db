//! The file that remembers where the last run stopped.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use journalkit::Cursor;

/// Far more than a cursor needs.
const MOST_READ: u64 = 4096;

/// A cursor as it is typed or pasted, with or without what `--show-cursor` puts before it.
pub fn parse(text: &str) -> Result<Cursor> {
    let text = text.trim();
    let cursor: Cursor = text
        .strip_prefix("-- cursor:")
        .unwrap_or(text)
        .trim_start()
        .parse()?;
    Ok(cursor)
}

/// The saved cursor; `None` if the file is missing or blank.
pub fn load(path: &Path) -> Result<Option<Cursor>> {
    let read = || {
        let mut bytes = Vec::new();
        match std::fs::File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file?.take(MOST_READ).read_to_end(&mut bytes)?,
        };
        let text = String::from_utf8_lossy(&bytes);
        ensure!(!text.contains('\0'), "it is not text in ASCII or UTF-8");
        let mut lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
        lines
            .find(|line| !line.trim().is_empty())
            .map(parse)
            .transpose()
    };
    read().with_context(|| format!("cannot read a cursor from {}", path.display()))
}

pub fn save(path: &Path, cursor: &Cursor) -> Result<()> {
    replace(path, &format!("{cursor}\n"))
        .with_context(|| format!("cannot save the cursor in {}", path.display()))
}

/// Replaces the file in one step, so that a crash leaves the old text or the new one.
pub fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let directory = std::path::absolute(path)?.with_file_name("");
    let mut file = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o644))
        .tempfile_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_data()?;
    file.persist(path)
        .map(drop)
        .map_err(|failure| failure.error)
}
