//! One contender's result, and how to get it from a child process.

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::process::Command;
use std::str::FromStr;

use anyhow::{Context, Result};
use rustix::fs::{Advice, fadvise};

use crate::support::fixtures;

/// A contender that takes longer than this is stopped.
pub const LIMIT_SECONDS: u32 = 60;

#[derive(Clone, Copy, Debug, Default)]
pub struct Measurement {
    /// The best time.
    pub ms: f64,
    /// How many entries, values or bytes the answer has.
    pub count: u64,
    pub checksum: u64,
    pub peak_kib: u64,
    pub read_bytes: u64,
}

impl Measurement {
    pub fn same_answer(&self, other: &Self) -> bool {
        (self.count, self.checksum) == (other.count, other.checksum)
    }
}

/// The line that `workloads.c` prints.
impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ms={:.4} count={} checksum={} peak_kib={} read_bytes={}",
            self.ms, self.count, self.checksum, self.peak_kib, self.read_bytes
        )
    }
}

impl FromStr for Measurement {
    type Err = anyhow::Error;

    fn from_str(line: &str) -> Result<Self> {
        let mut values = line.trim().split([' ', '=']).skip(1).step_by(2);
        let mut next = || values.next().context("a figure is missing");
        Ok(Self {
            ms: next()?.parse()?,
            count: next()?.parse()?,
            checksum: next()?.parse()?,
            peak_kib: next()?.parse()?,
            read_bytes: next()?.parse()?,
        })
    }
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Measured(Measurement),
    /// Stopped after [`LIMIT_SECONDS`].
    TooSlow,
    Failed(String),
}

impl Outcome {
    /// Runs the program and arguments of `command`, which prints a [`Measurement`].
    pub fn of(command: &Command) -> Result<Self> {
        let output = Command::new("timeout")
            .arg(LIMIT_SECONDS.to_string())
            .arg(command.get_program())
            .args(command.get_args())
            .envs(
                command
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .output()?;
        Ok(match output.status.code() {
            Some(0) => Self::Measured(String::from_utf8(output.stdout)?.parse()?),
            Some(124) => Self::TooSlow,
            _ => Self::Failed(format!(
                "{}: {}",
                output.status,
                String::from_utf8_lossy(&output.stderr).trim()
            )),
        })
    }

    pub fn measurement(&self) -> Option<&Measurement> {
        match self {
            Self::Measured(measurement) => Some(measurement),
            _ => None,
        }
    }

    /// The faster of two tries.
    pub fn best(self, other: Self) -> Self {
        match (&self, &other) {
            (Self::Measured(first), Self::Measured(second)) if first.ms <= second.ms => self,
            _ => other,
        }
    }
}

/// The best outcome for each column. They take turns, so that a noisy moment does not fall on one alone.
pub fn race(
    columns: usize,
    rounds: u32,
    mut measure: impl FnMut(usize) -> Result<Option<Outcome>>,
) -> Result<Vec<Option<Outcome>>> {
    let mut outcomes: Vec<Option<Outcome>> = vec![None; columns];
    for round in 0..rounds {
        for (column, best) in outcomes.iter_mut().enumerate() {
            let measured = best.as_ref().and_then(Outcome::measurement);
            if round == 0 || measured.is_some_and(|best| best.ms < 2000.0) {
                let new = measure(column)?;
                *best = best.take().into_iter().chain(new).reduce(Outcome::best);
            }
        }
    }
    Ok(outcomes)
}

/// Drops the files of `directory` from the page cache.
pub fn evict(directory: &Path) -> Result<()> {
    for path in fixtures::list(directory) {
        let file = File::open(path)?;
        file.sync_all()?;
        fadvise(&file, 0, None, Advice::DontNeed)?;
    }
    Ok(())
}

/// How files lie in the page cache, which decides what mapping them costs.
#[derive(Clone, Copy, PartialEq)]
pub enum Cache {
    /// In large folios, as read-ahead leaves them on a recent kernel.
    ReadAhead,
    /// In single pages, as on tmpfs or an older kernel.
    SinglePages,
}

/// Reads the files of `directory` into the page cache anew.
pub fn warm(directory: &Path, cache: Cache) -> Result<()> {
    evict(directory)?;
    for path in fixtures::list(directory) {
        let mut file = File::open(path)?;
        if cache == Cache::SinglePages {
            fadvise(&file, 0, None, Advice::Random)?;
        }
        std::io::copy(
            &mut BufReader::with_capacity(1 << 20, &mut file),
            &mut std::io::sink(),
        )?;
    }
    Ok(())
}
