//! Where the output starts, and the cursor that it ends with.

use anyhow::{Context, Result};
use journalkit::output::Walk;
use journalkit::{Cursor, Direction, Reader};

use super::{checkpoint_file, cursor_file};
use crate::options::{Lines, Options};
use crate::query::rewind;

/// The time past which the first entry ends the output. A window would step over such entries where
/// the clock went back, and the saved cursor would leave them behind.
pub fn end(options: &Options) -> u64 {
    let saves_cursor = options.position.forward_cursor_file().is_some();
    options
        .query
        .time
        .until
        .filter(|_| saves_cursor)
        .unwrap_or(u64::MAX)
}

/// Moves to where the output starts, and says how it goes on from there.
pub fn start(options: &Options, reader: &mut Reader) -> Result<Walk<'static>> {
    let position = &options.position;
    let direction = position.direction();
    let typed = position.cursor.as_ref().or(position.after_cursor.as_ref());
    let cursor = match &position.cursor_file {
        Some(path) => cursor_file::load(path)?,
        None => typed
            .map(|text| cursor_file::parse(text).context("bad cursor"))
            .transpose()?,
    };
    let checkpoint = cursor
        .map(|cursor| checkpoint_file::load(options, &cursor))
        .transpose()?;
    let ends_at_time = end(options) != u64::MAX;
    let starts_from_tail = cursor.is_none() && matches!(position.lines, Some(Lines::Last(_)));
    if ends_at_time && !starts_from_tail {
        reader.set_time_window(..);
    }
    let includes_current = match (cursor, position.lines) {
        _ if let Some(Some(checkpoint)) = checkpoint => {
            reader.seek_checkpoint(checkpoint);
            false
        }
        (Some(cursor), _) => {
            let place = position
                .cursor_file
                .as_ref()
                .map(|path| format!(" in {}", path.display()));
            let is_found = reader.seek_cursor_direction(&cursor, direction);
            is_found.with_context(|| format!("bad cursor{}", place.unwrap_or_default()))?
                && (position.cursor.is_some() || !reader.test_cursor(&cursor)?)
        }
        (None, Some(Lines::Last(count))) if !position.reverse => {
            reader.seek_tail();
            // With no lines wanted, the cursor to show and to go on from is still the last entry's.
            reader.skip(Direction::Backward, count.max(1))?.min(count) > 0
        }
        (None, _) => {
            rewind(reader, direction);
            reader.step(direction)?
        }
    };
    if ends_at_time
        && starts_from_tail
        && let Ok(first) = reader.get_cursor()
    {
        reader.set_time_window(..);
        reader.seek_cursor_direction(&first, direction)?;
    }
    Ok(Walk {
        direction,
        includes_current,
        limit: position.limit().filter(|_| !position.follow),
        stop: None,
    })
}

/// The cursor that journalctl shows: that of the entry which told it that the window was over.
pub fn cursor_past_window(
    options: &Options,
    reader: &mut Reader,
    walk: &Walk,
    printed: u64,
) -> Result<Option<Cursor>> {
    let time = &options.query.time;
    let end = if options.position.reverse {
        time.since
    } else {
        time.until
    };
    if end.is_none() || walk.limit == Some(printed) || options.position.follow {
        return Ok(None);
    }
    if reader.get_cursor().is_err() && options.position.cursors() == 0 {
        reader.seek_realtime(end.unwrap_or_default());
    }
    reader.set_time_window(..);
    Ok(reader
        .step(walk.direction)?
        .then(|| reader.get_cursor())
        .transpose()?)
}
