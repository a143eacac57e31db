//! The suite that reads journals through the C ABI and the Rust APIs.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::measure::{self, Cache, Outcome};
use crate::report::{Column, Figure, Report, Role, Row};
use crate::support::writer::Format;
use crate::support::{fixtures, process, settings};
use crate::{Options, sets};

/// Workload, and the target ratios on host and on fleet.
const HEADLINE: [(&str, f64, f64); 9] = [
    ("step", 8.0, 10.0),
    ("scan", 4.0, 8.0),
    ("reverse", 4.0, 8.0),
    ("fields", 4.0, 10.0),
    ("rsyslog", 15.0, 100.0),
    ("match", 2.0, 2.0),
    ("seek", 2.0, 4.0),
    ("tail", 2.0, 2.0),
    ("unique", 2.0, 2.0),
];

/// Sets, and the workloads to run on each. A workload that starts with `cold-` starts from disk.
const WIDE: [(&[&str], &str); 8] = [
    (
        &["host", "fleet"],
        "unit many-matches no-hit alternate skip resume messages cold-scan cold-tail",
    ),
    (&["fleet"], "wake-latency wake-cpu"),
    (
        &fixtures::REAL_SETS,
        "step scan fields priority seek unique",
    ),
    (&["journald"], "step scan reverse fields priority seek"),
    (&["tiny"], "scan tail unique"),
    (
        &["five-million", "8000-files"],
        "step scan match seek tail unique",
    ),
    (
        &["regular", "xz", "lz4", "zstd", "200-fields"],
        "scan fields match",
    ),
    (&["damaged"], "scan reverse priority"),
];

/// The workloads whose calls the unchecked reader does not have.
const BEYOND_THE_FLOOR: [&str; 5] = ["rsyslog", "messages", "alternate", "skip", "resume"];

#[rustfmt::skip]
const COLUMNS: [Column; 6] = [
    Column { name: "C ABI", role: Role::Ours },
    Column { name: "Rust API", role: Role::Ours },
    Column { name: "252", role: Role::Peer },
    Column { name: "262", role: Role::Oracle },
    Column { name: "crate", role: Role::Peer },
    Column { name: "floor", role: Role::Floor },
];

enum Contender {
    Library(PathBuf),
    /// The library of `unchecked/`.
    Floor(PathBuf),
    /// The name that this program's `rust` subcommand knows.
    Rust(&'static str),
}

struct Suite<'a> {
    options: &'a Options,
    workloads: PathBuf,
    cache: Cache,
    /// In the order of [`COLUMNS`].
    contenders: [Option<Contender>; 6],
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let build = tempfile::tempdir()?;
    let workloads = build.path().join("workloads");
    let source = settings::repository().join("benches/workloads.c");
    process::output(process::cc(&source, &workloads).arg("-ldl"));
    let ours = !options.peers_only;
    let suite = Suite {
        options,
        workloads,
        cache: Cache::ReadAhead,
        contenders: [
            ours.then(|| Contender::Library(settings::our_library())),
            ours.then_some(Contender::Rust("journalkit")),
            Some(Contender::Library("libsystemd.so.0".into())),
            Some(Contender::Library(settings::stock_library())),
            Some(Contender::Rust("sdk")),
            Some(Contender::Floor(
                std::env::current_exe()?.with_file_name("libunchecked.so"),
            )),
        ],
    };

    let host = HEADLINE.map(|(workload, target, _)| ("host", workload, target));
    let fleet = HEADLINE.map(|(workload, _, target)| ("fleet", workload, target));
    let headline = [host, fleet].concat();
    suite.table(report, "Reading, ms", Figure::Time, &headline)?;
    let mut memory = vec![("host", "scan", 64.0), ("fleet", "scan", 64.0)];
    if options.all {
        memory.push(("five-million", "scan", 64.0));
    }
    suite.table(
        report,
        "Peak resident memory, MiB",
        Figure::PeakMemory,
        &memory,
    )?;
    let cold = [("fleet", "cold-tail", 32.0)];
    suite.table(report, "Read from disk, MiB", Figure::BytesRead, &cold)?;
    if options.all {
        let mut cases = Vec::new();
        for (sets, workloads) in WIDE {
            for &set in sets {
                let target = if set == "tiny" { 1.0 } else { 2.0 };
                cases.extend(workloads.split(' ').map(|workload| (set, workload, target)));
            }
        }
        suite.table(report, "Other inputs and calls, ms", Figure::Time, &cases)?;
        let suite = Suite {
            cache: Cache::SinglePages,
            ..suite
        };
        suite.table(
            report,
            "Reading from a cache of single pages, ms",
            Figure::Time,
            &headline,
        )?;
    }
    Ok(())
}

impl Suite<'_> {
    fn table(
        &self,
        report: &mut Report,
        title: &str,
        figure: Figure,
        cases: &[(&str, &str, f64)],
    ) -> Result<()> {
        let mut table = report.table(title, figure, &COLUMNS);
        for &(set, workload, target) in cases {
            if !self.options.selects(set, workload) {
                continue;
            }
            let Some(directory) = sets::directory(set)? else {
                continue;
            };
            // Each time, since the kernel may have split or dropped folios meanwhile.
            if !workload.starts_with("cold-") {
                measure::warm(&directory, self.cache)?;
            }
            let outcomes = &self.race(&directory, workload, figure)?;
            // Stock loses entries in these two, so the right answer comes from elsewhere.
            let expected = match set {
                "damaged" => self.oracle_on("undamaged", workload)?,
                "8000-files" => outcomes[4].clone(),
                _ => None,
            };
            let expected = expected.and_then(|outcome| outcome.measurement().copied());
            table.row(&Row {
                set,
                workload,
                target,
                outcomes,
                expected,
            });
        }
        Ok(())
    }

    fn oracle_on(&self, set: &str, workload: &str) -> Result<Option<Outcome>> {
        let oracle = Contender::Library(settings::stock_library());
        let run = |directory: PathBuf| self.measure(&oracle, &directory, workload, 1);
        Ok(sets::directory(set)?.map(run).transpose()?.flatten())
    }

    fn race(
        &self,
        directory: &Path,
        workload: &str,
        figure: Figure,
    ) -> Result<Vec<Option<Outcome>>> {
        let (rounds, repeats) = match figure {
            Figure::Time => (self.options.rounds, self.options.repeats),
            _ => (1, 1),
        };
        measure::race(COLUMNS.len(), rounds, |column| {
            match &self.contenders[column] {
                Some(Contender::Floor(_)) if figure != Figure::Time => Ok(None),
                Some(contender) => self.measure(contender, directory, workload, repeats),
                None => Ok(None),
            }
        })
    }

    fn measure(
        &self,
        contender: &Contender,
        directory: &Path,
        workload: &str,
        repeats: u32,
    ) -> Result<Option<Outcome>> {
        if let Some(workload) = workload.strip_prefix("cold-") {
            measure::evict(directory)?;
            return self.measure(contender, directory, workload, 1);
        }
        let follows = workload.starts_with("wake-");
        let (program, mut arguments): (_, Vec<OsString>) = match contender {
            Contender::Floor(_)
                if BEYOND_THE_FLOOR.contains(&workload) || directory.ends_with("damaged") =>
            {
                return Ok(None);
            }
            Contender::Library(library) | Contender::Floor(library) => {
                (self.workloads.clone(), vec![library.into()])
            }
            // The crate has neither disk usage nor notification.
            Contender::Rust(_) if follows || workload == "rsyslog" => return Ok(None),
            Contender::Rust(name) => (std::env::current_exe()?, vec!["rust".into(), name.into()]),
        };
        let mut command = |directory: &Path| {
            arguments.extend([
                directory.into(),
                workload.into(),
                repeats.to_string().into(),
            ]);
            let mut command = Command::new(&program);
            command.args(&arguments);
            command
        };
        if follows {
            return beside_writer(directory, command).map(Some);
        }
        Outcome::of(&command(directory)).map(Some)
    }
}

/// Measures a command on a view of `directory` that has one more file, with a writer behind it.
fn beside_writer(directory: &Path, command: impl FnOnce(&Path) -> Command) -> Result<Outcome> {
    let view = tempfile::tempdir()?;
    for path in fixtures::list(directory) {
        symlink(&path, view.path().join(path.file_name().unwrap()))?;
    }
    let mut writer = Format::CURRENT.command(&view.path().join("live.journal"));
    let mut writer = writer.stdin(Stdio::piped()).spawn()?;
    // The writer makes its file as it starts.
    while view
        .path()
        .join("live.journal")
        .metadata()
        .map_or(true, |file| file.len() < 1 << 20)
    {
        ensure!(writer.try_wait()?.is_none(), "the writer has ended");
        std::thread::yield_now();
    }
    let pipe = format!("/proc/{}/fd/0", writer.id());
    let outcome = Outcome::of(command(view.path()).env("JOURNALKIT_BENCH_WRITER", pipe));
    writer.wait()?;
    outcome
}
