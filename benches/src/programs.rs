//! The suite that times whole programs on each library: senders, rsyslog and python-systemd.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::measure::{self, Outcome};
use crate::report::{Column, Figure, Report, Role, Row};
use crate::support::{process, settings};
use crate::{Options, sets};

#[rustfmt::skip]
const COLUMNS: [Column; 3] = [
    Column { name: "C ABI", role: Role::Ours },
    Column { name: "252", role: Role::Peer },
    Column { name: "262", role: Role::Oracle },
];

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    if !options.all || !settings::root() {
        return Ok(());
    }
    let mut table = report.table("Sending 20,000 entries, ms", Figure::Time, &COLUMNS);
    let sender = tempfile::tempdir()?;
    let sender = sender.path().join("sending");
    let source = settings::repository().join("benches/sending.c");
    process::output(process::cc(&source, &sender).arg("-lsystemd"));
    for workload in ["print", "send", "sendv", "sendv-16k"] {
        if options.selects("sending", workload) {
            let outcomes = race(options, |library| {
                let mut command = process::beside_private_journald("", "env");
                command.arg(library).arg(&sender).arg(workload);
                command
            })?;
            table.row(&row("sending", workload, &outcomes));
        }
    }

    let mut table = report.table(
        "Real programs, from start to the 50,000th entry, ms",
        Figure::Time,
        &COLUMNS,
    );
    for set in ["host", "fleet"] {
        for workload in ["rsyslogd", "python-entries", "python-messages"] {
            if options.selects(set, workload)
                && let Some(directory) = sets::directory(set)?
            {
                measure::warm(&directory, measure::Cache::ReadAhead)?;
                let outcomes = race(options, |library| {
                    let mut command = process::consumer("benches/programs.sh", &directory);
                    command.arg(library).env("PROGRAM", workload);
                    command
                })?;
                table.row(&row(set, workload, &outcomes));
            }
        }
    }
    Ok(())
}

/// Most of the time is the kernel's or the program's own, so the target is only to be no slower.
fn row<'a>(set: &'a str, workload: &'a str, outcomes: &'a [Option<Outcome>]) -> Row<'a> {
    Row {
        set,
        workload,
        target: 1.0,
        outcomes,
        expected: None,
    }
}

/// Runs the command that `make` builds around an `LD_LIBRARY_PATH=…` word, for each column.
fn race(options: &Options, make: impl Fn(&OsString) -> Command) -> Result<Vec<Option<Outcome>>> {
    let ours = (!options.peers_only).then(|| settings::installed("lib/journalkit"));
    let directories = [ours, Some("".into()), Some(settings::stock("lib"))];
    measure::race(COLUMNS.len(), options.rounds, |column| {
        let Some(directory) = &directories[column] else {
            return Ok(None);
        };
        let mut library = OsString::from("LD_LIBRARY_PATH=");
        library.push(directory);
        Outcome::of(&make(&library)).map(Some)
    })
}
