//! Prints entries, and follows.

mod checkpoint_file;
mod cursor_file;
mod format;
mod interruption;
mod position;

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use journalkit::output::{Formatter, Walk};
use journalkit::{Filter, Reader, ReaderOptions};

use crate::options::Options;
use crate::query::{self, Choice, require};
use crate::terminal::{Output, Terminal, print};
use crate::warn;
use interruption::Interruption;

/// Fewer, larger turns for the reader of a pipe. It is the most that needs no privilege.
const PIPE_SIZE: usize = 1 << 20;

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

/// Entries that were printed, or counted.
#[derive(Default)]
struct Shown<'a> {
    count: u64,
    walk: Walk<'a>,
}

/// One run, once its entries are selected.
struct Show<'a> {
    options: &'a Options,
    reader: Reader,
    formatter: Formatter,
    interruption: Option<&'a Interruption>,
}

impl<'a> Show<'a> {
    fn start(&mut self) -> Result<Walk<'a>> {
        Ok(Walk {
            stop: self.interruption.map(|it| &*it.has_come),
            ..position::start(self.options, &mut self.reader)?
        })
    }

    fn write(&mut self, walk: Walk, out: &mut (dyn Write + Send)) -> Result<u64> {
        let end = position::end(self.options);
        Ok(self
            .formatter
            .print_until(&mut self.reader, walk, end, out)?)
    }

    fn count(&mut self) -> Result<Shown<'a>> {
        let Options {
            search,
            position,
            output,
            ..
        } = self.options;
        if !search.exclude_identifier.is_empty() {
            let hidden = search.exclude_identifier.iter().map(|name| name.as_bytes());
            require(
                &mut self.reader,
                !Filter::one_of("SYSLOG_IDENTIFIER", hidden)?,
            )?;
        }
        let mut shown = Shown::default();
        if search.grep.is_none() && position.cursors() == 0 && !output.show_cursor {
            shown.count = self
                .reader
                .count()?
                .min(position.limit().unwrap_or(u64::MAX));
        } else {
            shown.walk = self.start()?;
            shown.count = self.write(shown.walk, &mut std::io::sink())?;
        }
        print(format!("{}\n", shown.count))?;
        Ok(shown)
    }

    fn print(&mut self, terminal: &Terminal) -> Result<Shown<'a>> {
        let (options, walk) = (self.options, self.start()?);
        if !options.position.follow {
            options.page(terminal)?;
        }
        if !terminal.is_attached {
            let _ = rustix::pipe::fcntl_setpipe_size(rustix::stdio::stdout(), PIPE_SIZE);
        }
        let count = self.write(walk, &mut Output)?;
        if let Some(interruption) = self.interruption.filter(|_| options.position.follow) {
            let onwards = Walk {
                includes_current: false,
                ..walk
            };
            while interruption.wait(&mut self.reader)? {
                self.reader.process()?;
                self.write(onwards, &mut Output)?;
            }
        } else if count == 0 && !options.output.quiet {
            print("-- No entries --\n")?;
            let mut terms = options.query.matches.terms.iter().map(|it| it.as_bytes());
            if terms.any(|term| term.ends_with(b"*") && !term.contains(&b'~')) {
                warn("FIELD=value takes * literally; FIELD~=pattern matches a glob");
            }
        }
        Ok(Shown { count, walk })
    }

    /// Saves and shows the cursor, as far as the options ask.
    fn leave_cursor(&mut self, Shown { count, walk }: &Shown) -> Result<()> {
        let (options, last) = (self.options, self.formatter.last_cursor());
        let cursor = last.or(self.reader.get_cursor().ok());
        // An entry that was stepped to but not shown must not be passed over by the next run.
        let is_unshown = walk.includes_current && last.is_none();
        if let Some(path) = &options.position.cursor_file
            && let Some(cursor) = cursor.filter(|_| !is_unshown)
        {
            checkpoint_file::save(options, &mut self.reader, &cursor)?;
            cursor_file::save(path, &cursor)?;
        }
        if options.output.show_cursor {
            let past = position::cursor_past_window(options, &mut self.reader, walk, *count)?;
            // A run that went by a checkpoint and found nothing is on no entry.
            let saved = || cursor_file::load(options.position.forward_cursor_file()?).ok()?;
            if let Some(cursor) = past.or(cursor).or_else(saved) {
                print(format!("-- cursor: {cursor}\n"))?;
            }
        }
        Ok(())
    }
}

/// As for grep, a search that finds nothing fails.
fn status(options: &Options, count: u64) -> ExitCode {
    let has_failed = count == 0 && options.search.grep.is_some() && !options.position.follow;
    ExitCode::from(u8::from(has_failed))
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (follows, quiet) = (options.position.follow, options.output.quiet);
    let terminal = Terminal::detect();
    let formatter = Formatter::new(format::of(options, &terminal)?);
    let bounds = match follows {
        true => ReaderOptions::default(),
        false => query::snapshot(),
    };
    let mut reader = options.query.source.open(bounds, quiet)?;
    if asks_for_lost_boot(options, &reader) {
        warn("earlier boots are gone, since this journal is not persistent");
        return Ok(status(options, 0));
    }
    if follows {
        reader.watch_fd().context("cannot follow")?;
    }
    options.query.select(&mut reader, quiet)?;

    let catches = follows || options.position.cursor_file.is_some();
    let interruption = catches.then(Interruption::catch).transpose()?;
    let mut show = Show {
        options,
        reader,
        formatter,
        interruption: interruption.as_ref(),
    };
    let shown = match options.output.count {
        true => show.count()?,
        false => show.print(&terminal)?,
    };
    show.leave_cursor(&shown)?;
    if let Some(interruption) = interruption.as_ref().filter(|_| !follows) {
        interruption.pass_on()?;
    }
    Ok(status(options, shown.count))
}
