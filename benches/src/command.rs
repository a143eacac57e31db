//! The suite that times the command beside journalctl, from start to exit.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::measure::{self, Measurement, Outcome};
use crate::report::{Column, Figure, Report, Role, Row};
use crate::support::settings;
use crate::{Options, sets};

#[rustfmt::skip]
const COLUMNS: [Column; 3] = [
    Column { name: "command", role: Role::Ours },
    Column { name: "252", role: Role::Peer },
    Column { name: "262", role: Role::Oracle },
];

/// Workload, arguments, and the target ratio on host.
const WORKLOADS: [(&str, &str, f64); 13] = [
    ("json", "-o json", 30.0),
    ("export", "-o export", 15.0),
    ("short", "-o short", 15.0),
    ("cat", "-o cat", 10.0),
    ("grep", "-g timed.out|close.to", 10.0),
    ("verify", "--verify", 20.0),
    ("unit-tail", "-u nginx -n 10", 2.0),
    ("list-boots", "--list-boots", 2.0),
    ("field-values", "-F _SYSTEMD_UNIT", 2.0),
    ("verbose", "-o verbose", 2.0),
    ("newest-first", "-r -p warning", 2.0),
    ("window", "-S @1700000600 -U @1700000900", 2.0),
    ("unit-glob", "-u worker* -n 1000", 2.0),
];
const HEADLINE_WORKLOADS: usize = 9;
const SHORT_RUNS: u32 = 20;

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let programs: [Option<PathBuf>; 3] = [
        (!options.peers_only).then(|| settings::installed("bin/journalkit")),
        Some("journalctl".into()),
        Some(settings::stock("bin/journalctl")),
    ];
    let (names, workloads) = match options.all {
        true => (&["host", "fleet", "journald", "tiny"][..], &WORKLOADS[..]),
        false => (&["host"][..], &WORKLOADS[..HEADLINE_WORKLOADS]),
    };
    let mut table = report.table("The command, into /dev/null, ms", Figure::Time, &COLUMNS);
    for &set in names {
        for &(workload, arguments, target) in workloads {
            // A journald in a test namespace records no units.
            if !options.selects(set, workload) || (set, workload) == ("journald", "unit-glob") {
                continue;
            }
            let Some(directory) = sets::directory(set)? else {
                continue;
            };
            measure::warm(&directory, measure::Cache::ReadAhead)?;
            let command = |program: &Path| {
                let mut command = Command::new(program);
                command.arg("-D").arg(&directory).args(arguments.split(' '));
                command
            };
            let expected = answer(command(&settings::stock("bin/journalctl")), workload)?;
            let mut outcomes = Vec::new();
            for (program, column) in programs.iter().zip(COLUMNS) {
                let measure = |program: &PathBuf| {
                    // 252 prints a little less, which is no reason to leave it out of the race.
                    let answer = match column.role {
                        Role::Ours => answer(command(program), workload)?,
                        _ => expected,
                    };
                    time(command(program), answer, options.repeats * options.rounds)
                };
                outcomes.push(program.as_ref().map(measure).transpose()?);
            }
            let target = match set {
                "host" => target,
                "tiny" => 1.0,
                _ => 2.0,
            };
            table.row(&Row {
                set,
                workload,
                target,
                outcomes: &outcomes,
                expected: None,
            });
        }
    }
    Ok(())
}

/// The lines that `command` prints, and their checksum. JSON members may come in any order.
fn answer(mut command: Command, workload: &str) -> Result<Measurement> {
    let (output, writer) = std::io::pipe()?;
    match workload {
        "verify" => command.stderr(writer),
        _ => command.stdout(writer),
    };
    let mut child = command.spawn()?;
    drop(command);
    let digest = |bytes: &[u8]| {
        let mut hasher = DefaultHasher::new();
        bytes.hash(&mut hasher);
        hasher.finish()
    };
    let mut answer = Measurement::default();
    for line in BufReader::with_capacity(1 << 20, output).split(b'\n') {
        let line = line?;
        let pieces = line.split(|byte| workload == "json" && b"{,}".contains(byte));
        let sum = pieces.map(digest).fold(0, u64::wrapping_add);
        answer.checksum = answer.checksum.wrapping_mul(31).wrapping_add(sum);
        answer.count += 1;
    }
    child.wait()?;
    Ok(answer)
}

/// The best of several runs: more of short ones, and fewer once two seconds have passed.
fn time(mut command: Command, answer: Measurement, runs: u32) -> Result<Outcome> {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let (began, mut best, mut made) = (Instant::now(), Duration::MAX, 0);
    while made < runs && began.elapsed().as_secs() < 2 || made < SHORT_RUNS && best.as_millis() < 20
    {
        let start = Instant::now();
        let status = command.status()?;
        best = best.min(start.elapsed());
        made += 1;
        // A search that finds nothing has status 1, and has done its work.
        let is_search = command.get_args().any(|argument| argument == "-g");
        if !(status.success() || is_search && status.code() == Some(1)) {
            return Ok(Outcome::Failed(status.to_string()));
        }
    }
    Ok(Outcome::Measured(Measurement {
        ms: best.as_secs_f64() * 1e3,
        ..answer
    }))
}
