//! Prints entries, and follows.

use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use journalkit::output::{Format, Formatter, Mode, Search, Walk};
use journalkit::{Cursor, Direction, Filter, Reader, ReaderOptions};

use crate::interruption::Interruption;
use crate::options::{Lines, Options, SearchArgs};
use crate::runs::{Choice, require, rewind};
use crate::terminal::{Output, Terminal, is_utf8, print};
use crate::{cursor_file, query, system, warn};

/// The default is too small for patterns that repeat a group over a long message.
const PATTERN_STACK: usize = 64 << 20;
/// Fewer, larger turns for the reader of a pipe. It is the most that needs no privilege.
const PIPE_SIZE: usize = 1 << 20;

impl SearchArgs {
    fn compile(&self) -> Result<Option<Arc<Search>>> {
        let Some(pattern) = &self.grep else {
            return Ok(None);
        };
        let has_capital = pattern.bytes().any(|byte| byte.is_ascii_uppercase());
        let regex = pcre2::bytes::RegexBuilder::new()
            .caseless(!self.case_sensitive.unwrap_or(has_capital))
            .jit_if_available(true)
            .max_jit_stack_size(Some(PATTERN_STACK))
            .build(pattern)
            .with_context(|| format!("bad pattern \"{pattern}\""))?;
        Ok(Some(Arc::new(move |message| match regex.find(message) {
            Ok(found) => Ok(found.map(|found| found.start()..found.end())),
            Err(error) => Err(format!("cannot search a message: {error}")),
        })))
    }
}

fn format(options: &Options, terminal: &Terminal) -> Result<Format> {
    let output = &options.output;
    let mut format = Format::new(Mode::Cat);
    format.search = options.search.compile()?;
    if output.count {
        return Ok(format);
    }
    format.mode = output.mode();
    for name in &output.output_fields {
        if !name.is_empty() && !format.fields.contains(name) {
            format.fields.push(name.clone());
        }
    }
    format.all = output.all;
    format.columns = output.no_full.then(|| terminal.columns());
    format.utc = output.utc;
    format.no_hostname = output.no_hostname;
    format.truncate_newline = output.truncate_newline;
    format.hidden_identifiers = options
        .search
        .exclude_identifier
        .iter()
        .map(|name| name.as_bytes().into())
        .collect();
    format.mark_boots = !output.quiet && !options.query.source.merge;
    format.catalog = output.catalog;
    format.palette = terminal.palette;
    format.links = terminal.links;
    system::adopt_locale();
    format.ascii = !is_utf8();
    format.for_terminal = terminal.is_attached;
    Ok(format)
}

/// Whether another boot than the last was asked for, where all files go with each boot.
fn asks_for_lost_boot(options: &Options, reader: &Reader) -> bool {
    let has_files = |place| {
        reader
            .headers()
            .iter()
            .any(|(path, _)| path.starts_with(place))
    };
    matches!(options.query.boot(), Some(Choice::One(_, offset)) if offset != 0)
        && has_files("/run")
        && !has_files("/var")
}

/// Moves to where the output starts, and says how it goes on from there.
fn start(options: &Options, reader: &mut Reader) -> Result<Walk<'static>> {
    let position = &options.position;
    let direction = if position.reverse {
        Direction::Backward
    } else {
        Direction::Forward
    };
    let typed = position.cursor.as_ref().or(position.after_cursor.as_ref());
    let cursor = match &position.cursor_file {
        Some(path) => cursor_file::load(path)?,
        None => typed
            .map(|text| cursor_file::parse(text).context("bad cursor"))
            .transpose()?,
    };
    let includes_current = match (cursor, position.lines) {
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
    Ok(Walk {
        direction,
        includes_current,
        limit: position.limit().filter(|_| !position.follow),
        stop: None,
    })
}

/// The cursor that journalctl shows: that of the entry which told it that the window was over.
fn cursor_past_window(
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

fn count(options: &Options, reader: &mut Reader, formatter: &mut Formatter) -> Result<u64> {
    let hidden = &options.search.exclude_identifier;
    if !hidden.is_empty() {
        require(
            reader,
            !Filter::one_of(
                "SYSLOG_IDENTIFIER",
                hidden.iter().map(|name| name.as_bytes()),
            )?,
        )?;
    }
    if options.search.grep.is_none()
        && options.position.cursors() == 0
        && !options.output.show_cursor
    {
        return Ok(reader
            .count()?
            .min(options.position.limit().unwrap_or(u64::MAX)));
    }
    let walk = start(options, reader)?;
    Ok(formatter.print(reader, walk, &mut std::io::sink())?)
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let Options {
        query,
        position,
        output,
        ..
    } = options;
    let terminal = Terminal::detect();
    let mut formatter = Formatter::new(format(options, &terminal)?);
    let status = |printed| {
        ExitCode::from(u8::from(
            printed == 0 && options.search.grep.is_some() && !position.follow,
        ))
    };

    let bounds = if position.follow {
        ReaderOptions::default()
    } else {
        query::snapshot()
    };
    let reader = &mut query.source.open(bounds, output.quiet)?;
    if asks_for_lost_boot(options, reader) {
        warn("earlier boots are gone, since this journal is not persistent");
        return Ok(status(0));
    }
    if position.follow {
        reader.watch_fd().context("cannot follow")?;
    }
    query.select(reader, output.quiet)?;

    let interruption = (position.follow || position.cursor_file.is_some())
        .then(Interruption::catch)
        .transpose()?;
    let stop = interruption
        .as_ref()
        .map(|interruption| &*interruption.has_come);
    let (mut walk, mut printed) = (Walk::default(), 0);
    if output.count {
        printed = count(options, reader, &mut formatter)?;
        print(format!("{printed}\n"))?;
    } else {
        walk = Walk {
            stop,
            ..start(options, reader)?
        };
        if !position.follow && !output.no_pager {
            terminal.page(position.pager_end)?;
        }
        if !terminal.is_attached {
            let _ = rustix::pipe::fcntl_setpipe_size(rustix::stdio::stdout(), PIPE_SIZE);
        }
        printed += formatter.print(reader, walk, &mut Output)?;
        if let Some(interruption) = interruption.as_ref().filter(|_| position.follow) {
            while interruption.wait(reader)? {
                reader.process()?;
                formatter.print(
                    reader,
                    Walk {
                        stop,
                        ..Walk::default()
                    },
                    &mut Output,
                )?;
            }
        } else if printed == 0 && !output.quiet {
            print("-- No entries --\n")?;
            if query
                .matches
                .terms
                .iter()
                .any(|term| term.as_bytes().ends_with(b"*") && !term.as_bytes().contains(&b'~'))
            {
                warn("FIELD=value takes * literally; FIELD~=pattern matches a glob");
            }
        }
    }

    // An entry that was stepped to but not printed must not be passed over by the next run.
    let is_unprinted = walk.includes_current && formatter.last_cursor().is_none();
    let cursor = formatter.last_cursor().or(reader.get_cursor().ok());
    if let Some((path, cursor)) = position
        .cursor_file
        .as_ref()
        .zip(cursor)
        .filter(|_| !is_unprinted)
    {
        cursor_file::save(path, &cursor)?;
    }
    if output.show_cursor
        && let Some(cursor) = cursor_past_window(options, reader, &walk, printed)?.or(cursor)
    {
        print(format!("-- cursor: {cursor}\n"))?;
    }
    if let Some(interruption) = interruption.filter(|_| !position.follow) {
        interruption.pass_on()?;
    }
    Ok(status(printed))
}
