//! The actions that print a list.

use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use journalkit::host::catalog::{Catalog, DEFAULT_DATABASE, database_path};
use journalkit::output::{Json, Mode, byte_size, is_printable, terminal_safe, timestamp};
use journalkit::{Direction, Id128, Reader, host};

use crate::options::{Lines, Options};
use crate::runs::Runs;
use crate::terminal::{Output, Terminal, print};
use crate::{query, system, values, warn};

impl Options {
    /// All files of the source, with no match applied.
    pub fn open(&self) -> Result<Reader> {
        self.query.source.open(query::snapshot(), self.output.quiet)
    }

    fn page(&self) -> Result<Terminal> {
        let terminal = Terminal::detect();
        if !self.output.no_pager {
            terminal.page(self.position.pager_end)?;
        }
        Ok(terminal)
    }
}

/// Prints up to `limit` of the texts that `visit` supplies, one a line.
fn print_each(
    options: &Options,
    limit: Option<u64>,
    visit: impl FnOnce(&mut dyn FnMut(&[u8]) -> ControlFlow<()>) -> journalkit::Result<()>,
) -> Result<()> {
    let escapes = Terminal::detect().is_attached && !options.output.all;
    let mut out = BufWriter::with_capacity(1 << 16, Output);
    let (mut left, mut written) = (limit.unwrap_or(u64::MAX), Ok(()));
    visit(&mut |text| {
        if left == 0 || written.is_err() {
            return ControlFlow::Break(());
        }
        left -= 1;
        written = if escapes && !is_printable(text) {
            writeln!(out, "{}", terminal_safe(text))
        } else {
            let end = memchr::memchr(0, text).unwrap_or(text.len());
            out.write_all(&text[..end])
                .and_then(|()| out.write_all(b"\n"))
        };
        ControlFlow::Continue(())
    })?;
    written
        .and_then(|()| out.flush())
        .context("cannot write the output")
}

pub fn field_names(options: &Options) -> Result<()> {
    let reader = options.open()?;
    print_each(options, None, |each| reader.visit_fields(each))
}

pub fn field_values(options: &Options) -> Result<()> {
    let (reader, name) = (
        options.open()?,
        options.actions.field.as_deref().unwrap_or_default(),
    );
    print_each(options, options.position.limit(), |each| {
        reader.visit_unique_values(name, each)
    })
}

/// Prints rows under `headings`, or as JSON under `keys`. Each cell is a text and a JSON value.
fn table<const N: usize>(
    options: &Options,
    headings: [&str; N],
    keys: [&str; N],
    rows: &[[(String, Option<i128>); N]],
) -> Result<()> {
    let palette = options.page()?.palette;
    let mut out = Vec::new();
    if options.output.mode().is_json() {
        let objects = rows.iter().map(|row| {
            let values = row
                .iter()
                .map(|(text, number)| number.map_or(Json::Bytes(text.as_bytes()), Json::Number));
            Json::Object(keys.iter().map(|key| key.as_bytes()).zip(values).collect())
        });
        Json::Array(objects.collect()).print(&mut out, options.output.mode(), palette);
        return print(out);
    }
    let headings = (!options.output.quiet).then_some(headings);
    let texts = rows
        .iter()
        .map(|row| row.each_ref().map(|(text, _)| text.as_str()));
    let lines: Vec<[&str; N]> = headings.into_iter().chain(texts).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        lines
            .iter()
            .map(|line| line[column].len())
            .max()
            .unwrap_or(0)
    });
    for (index, line) in lines.iter().enumerate() {
        let is_underlined = index == 0 && headings.is_some() && !palette.underline.is_empty();
        let (on, off) = if is_underlined {
            ("\x1b[4m", palette.normal)
        } else {
            ("", "")
        };
        let cells =
            line.iter()
                .zip(widths)
                .enumerate()
                .map(|(column, (text, width))| match column {
                    0 if N > 1 => format!("{on}{text:>width$}{off}"),
                    _ if column + 1 == N && !is_underlined => text.to_string(),
                    _ => format!("{on}{text:width$}{off}"),
                });
        writeln!(
            out,
            "{}",
            Vec::from_iter(cells).join(&format!("{on} {off}"))
        )?;
    }
    print(out)
}

fn runs(options: &Options, reader: &mut Reader, runs: Runs, noun: &str) -> Result<usize> {
    let position = &options.position;
    let direction = if let Some(Lines::Last(_)) = position.lines {
        Direction::Backward
    } else {
        Direction::Forward
    };
    let mut runs = runs.list(
        reader,
        direction,
        position.limit().map_or(usize::MAX, |limit| limit as usize),
    )?;
    ensure!(!runs.is_empty(), "no {noun} was found");
    if direction == Direction::Backward {
        runs.reverse();
    }
    let first_index = if let Some(Lines::First(_)) = position.lines {
        1
    } else {
        1 - runs.len() as i128
    };
    let time = |time| (timestamp(time, false), Some(time.into()));
    let rows = runs.iter().zip(first_index..).map(|(run, index)| {
        [
            (index.to_string(), Some(index)),
            (run.id.to_string(), None),
            time(run.first_realtime),
            time(run.last_realtime),
        ]
    });
    let mut rows = Vec::from_iter(rows);
    if position.reverse {
        rows.reverse();
    }
    let headings = [
        "IDX",
        &format!("{} ID", noun.to_uppercase()),
        "FIRST ENTRY",
        "LAST ENTRY",
    ];
    table(
        options,
        headings,
        ["index", &format!("{noun}_id"), "first_entry", "last_entry"],
        &rows,
    )?;
    Ok(rows.len())
}

pub fn boots(options: &Options) -> Result<()> {
    let reader = &mut options.open()?;
    let listed = runs(options, reader, Runs::Boots, "boot")?;
    if !options.output.quiet && options.position.limit().is_none() {
        let known = reader.unique_values("_BOOT_ID")?.len();
        if known > listed {
            warn(format_args!(
                "only {listed} of {known} boots can be put in order; -F _BOOT_ID lists all"
            ));
        }
    }
    Ok(())
}

pub fn invocations(options: &Options) -> Result<()> {
    let reader = &mut options.open()?;
    let unit = Some(options.query.only_unit(reader, options.output.quiet)?);
    let boot = options.query.boot_id(reader)?;
    runs(
        options,
        reader,
        Runs::Invocations { unit, boot },
        "invocation",
    )
    .map(drop)
}

fn under_root(options: &Options, path: &str) -> PathBuf {
    options
        .query
        .source
        .root()
        .unwrap_or(Path::new("/"))
        .join(path.trim_start_matches('/'))
}

pub fn namespaces(options: &Options) -> Result<()> {
    let path = under_root(options, "/etc/machine-id");
    let machine = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    let prefix = format!("{}.", machine.trim().parse::<Id128>()?);
    let directories =
        ["/var/log/journal", "/run/log/journal"].map(|path| under_root(options, path).read_dir());
    let names = directories
        .into_iter()
        .flatten()
        .flatten()
        .flatten()
        .filter_map(|entry| {
            let name = entry
                .file_name()
                .into_string()
                .ok()?
                .strip_prefix(&prefix)?
                .to_owned();
            (!name.is_empty() && terminal_safe(name.as_bytes()) == name).then_some([(name, None)])
        });
    let mut rows = Vec::from_iter(names);
    rows.sort();
    if !rows.is_empty() || options.output.mode().is_json() {
        table(options, ["NAMESPACE"], ["namespace"], &rows)?;
    } else if !options.output.quiet {
        warn("no namespaces were found");
    }
    Ok(())
}

pub fn catalog(options: &Options, in_full: bool) -> Result<()> {
    let path = match options.query.source.root() {
        Some(_) => under_root(options, DEFAULT_DATABASE),
        None => database_path(),
    };
    let (catalog, locale) = (Catalog::open(&path)?, system::message_locale());
    let escapes = options.page()?.is_attached;
    let show = |id: Id128, text: &[u8]| {
        let text = if escapes && !is_printable(text) {
            terminal_safe(text).as_bytes().to_vec()
        } else {
            text.to_vec()
        };
        let header = |name: &[u8]| {
            let mut headers = text
                .split(|&byte| byte == b'\n')
                .take_while(|line| !line.is_empty());
            headers
                .find_map(|line| line.strip_prefix(name))
                .map_or(&b"n/a"[..], <[u8]>::trim_ascii_start)
        };
        print(match in_full {
            true => [b"-- ", &id.to_hex()[..], b"\n", &text, b"\n"].concat(),
            false => [
                &id.to_hex()[..],
                b" ",
                header(b"Defined-By:"),
                b": ",
                header(b"Subject:"),
                b"\n",
            ]
            .concat(),
        })
    };
    let wanted = &options.query.matches.terms;
    if wanted.is_empty() {
        return catalog
            .items(&locale)?
            .iter()
            .try_for_each(|(id, text)| show(*id, text));
    }
    let outcomes = wanted.iter().map(|id| {
        let id = id.to_string_lossy().parse()?;
        show(
            id,
            &catalog
                .text(id, &locale)?
                .with_context(|| format!("the catalog has no message {id}"))?,
        )
    });
    // A bad ID does not hide the ones after it.
    Vec::from_iter(outcomes).into_iter().collect()
}

pub fn disk_usage(options: &Options) -> Result<()> {
    let usage = byte_size(options.open()?.disk_usage());
    print(format!(
        "Archived and active journals take up {usage} in the file system.\n"
    ))
}

pub fn new_id() -> Result<()> {
    let id = host::random_id()?;
    let hex = id.to_string();
    let uuid = [
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..],
    ]
    .join("-");
    let bytes = id.0.map(|byte| format!("{byte:02x}")).join(",");
    let forms = [
        format!("As string:\n{hex}\n"),
        format!("As UUID:\n{uuid}\n"),
        format!("As systemd-id128(1) macro:\n#define XYZ SD_ID128_MAKE({bytes})\n"),
        format!("As Python constant:\n>>> import uuid\n>>> XYZ = uuid.UUID('{hex}')\n"),
    ];
    print(forms.join("\n"))
}

pub fn modes() -> Result<()> {
    print(Mode::NAMED.map(|(name, _)| name).join("\n") + "\n")
}

pub fn facilities(options: &Options) -> Result<()> {
    let heading = if options.output.quiet {
        ""
    } else {
        "Available facilities:\n"
    };
    print(format!("{heading}{}\n", values::FACILITIES.join("\n")))
}
