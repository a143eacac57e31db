//! The suite for the explorer, the Netdata function and snapshots.

use std::process::Command;

use anyhow::Result;

use crate::measure::{self, Outcome};
use crate::report::{Column, Figure, Report, Role, Row};
use crate::{Options, sets};

#[rustfmt::skip]
const COLUMNS: [Column; 2] = [
    Column { name: "journalkit", role: Role::Ours },
    Column { name: "crate", role: Role::Oracle },
];

const EVERY_QUERY: &str = "explore explore-search explore-narrow explore-headers explore-filter explore-commit \
    netdata netdata-narrow netdata-filter netdata-page snapshot";

/// Sets, their workloads, and whether they are in the headline table.
#[rustfmt::skip]
const CASES: [(&[&str], &str, bool); 4] = [
    (&["host", "fleet"], EVERY_QUERY, true),
    (&["five-million", "tiny"], EVERY_QUERY, false),
    (&["regular", "zstd", "xz", "200-fields", "8000-files"], "explore explore-search netdata", false),
    // Its own messages have IDs, which the two Netdata functions label differently.
    (&["journald"], "explore explore-search", false),
];

fn target(set: &str, workload: &str) -> f64 {
    match (set, workload) {
        ("host", "explore" | "explore-search") => 10.0,
        ("host", "netdata") => 5.0,
        ("tiny", _) => 1.0,
        _ => 2.0,
    }
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let mut table = report.table("Queries, on all cores, ms", Figure::Time, &COLUMNS);
    for (sets, workloads, _) in CASES.into_iter().filter(|case| case.2 || options.all) {
        for &set in sets {
            let workloads = workloads.split(' ');
            let workloads: Vec<_> = workloads.filter(|it| options.selects(set, it)).collect();
            if workloads.is_empty() {
                continue;
            }
            let Some(directory) = sets::directory(set)? else {
                continue;
            };
            measure::warm(&directory, measure::Cache::ReadAhead)?;
            for workload in workloads {
                let outcomes = &measure::race(COLUMNS.len(), options.rounds, |column| {
                    if column == 0 && options.peers_only {
                        return Ok(None);
                    }
                    let mut command = Command::new(std::env::current_exe()?);
                    command
                        .args(["query", ["journalkit", "sdk"][column]])
                        .arg(&directory);
                    Outcome::of(command.arg(workload).arg(options.repeats.to_string())).map(Some)
                })?;
                let target = target(set, workload);
                table.row(&Row {
                    set,
                    workload,
                    target,
                    outcomes,
                    expected: None,
                });
            }
        }
    }
    Ok(())
}
