//! Tables of results, as aligned Markdown. Rows are printed as they are measured.

use crate::measure::{LIMIT_SECONDS, Measurement, Outcome};

/// Which figure of a [`Measurement`] a table shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Figure {
    Time,
    PeakMemory,
    BytesRead,
}

impl Figure {
    fn of(self, measurement: &Measurement) -> f64 {
        match self {
            Self::Time => measurement.ms,
            Self::PeakMemory => measurement.peak_kib as f64 / 1024.0,
            Self::BytesRead => measurement.read_bytes as f64 / f64::from(1 << 20),
        }
    }
}

/// One column of a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Column {
    pub name: &'static str,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Ours. The first such column is held to the target.
    Ours,
    /// The peer whose answer is right.
    Oracle,
    Peer,
    /// It shows how far a reader could go, and is in no race.
    Floor,
}

pub struct Row<'a> {
    pub set: &'a str,
    pub workload: &'a str,
    /// For time, the least ratio to the fastest peer; otherwise the most MiB.
    pub target: f64,
    /// One for each column; `None` where that contender has no such feature.
    pub outcomes: &'a [Option<Outcome>],
    /// The right answer, where it is not the oracle's.
    pub expected: Option<Measurement>,
}

#[derive(Default)]
pub struct Report {
    /// Everything printed so far.
    pub markdown: String,
    /// The rows where we failed or gave a wrong answer.
    pub wrong: Vec<String>,
}

impl Report {
    pub fn line(&mut self, line: &str) {
        println!("{line}");
        self.markdown += line;
        self.markdown.push('\n');
    }

    /// Starts a table. Its heading is printed with its first row.
    pub fn table<'a>(
        &'a mut self,
        title: &'a str,
        figure: Figure,
        columns: &'a [Column],
    ) -> Table<'a> {
        Table {
            report: self,
            title: Some(title),
            figure,
            columns,
        }
    }
}

pub struct Table<'a> {
    report: &'a mut Report,
    title: Option<&'a str>,
    figure: Figure,
    columns: &'a [Column],
}

impl Table<'_> {
    fn cells(&mut self, set: &str, workload: &str, rest: impl Iterator<Item: AsRef<str>>) {
        let mut line = format!("| {set:<20} | {workload:<17} |");
        for cell in rest {
            line += &format!(" {:>9} |", cell.as_ref());
        }
        self.report.line(&line);
    }

    fn heading(&mut self, title: &str) {
        self.report.line(&format!("\n### {title}\n"));
        let names = self.columns.iter().map(|column| column.name);
        self.cells("Set", "Workload", names.chain(["Ratio", "Target"]));
        let rules = std::iter::repeat_n("--------:", self.columns.len() + 2);
        self.cells(&"-".repeat(20), &"-".repeat(17), rules);
    }

    pub fn row(&mut self, row: &Row) {
        if let Some(title) = self.title.take() {
            self.heading(title);
        }
        let entrants = || self.columns.iter().zip(row.outcomes);
        let expected = row.expected.or_else(|| {
            let (_, oracle) = entrants().find(|(column, _)| column.role == Role::Oracle)?;
            oracle.as_ref()?.measurement().copied()
        });
        let (mut cells, mut ours, mut best_peer) = (Vec::new(), None, f64::INFINITY);
        let mut floor = None;
        for (column, outcome) in entrants() {
            let (cell, value, fault) = self.judge(outcome.as_ref(), expected.as_ref());
            cells.push(cell);
            if column.role == Role::Floor {
                floor = value;
                continue;
            } else if column.role != Role::Ours {
                best_peer = best_peer.min(value.unwrap_or(f64::INFINITY));
                continue;
            }
            ours.get_or_insert(value);
            if let Some(fault) = fault {
                let place = format!("{} {} ({})", row.set, row.workload, column.name);
                self.report.wrong.push(format!("{place}: {fault}"));
            }
        }
        let ours = ours.flatten();
        let ratio = ours.map(|ours| best_peer / ours);
        cells.push(match ratio {
            Some(ratio) if best_peer.is_finite() => format!("{ratio:.1}×"),
            Some(_) => "no peer".into(),
            None => String::new(),
        });
        let (target, missed) = match self.figure {
            Figure::Time => (
                format!("{}×", row.target),
                ratio.is_some_and(|ratio| ratio < row.target),
            ),
            _ => (
                format!("≤ {}", row.target),
                ours.is_some_and(|ours| ours > row.target),
            ),
        };
        cells.push(match floor {
            _ if !missed => target,
            Some(floor) => format!("MISS {target}, floor {:.1}×", best_peer / floor),
            None => format!("MISS {target}"),
        });
        self.cells(row.set, row.workload, cells.iter());
    }

    /// A cell's text, the figure that enters the ratio, and what is wrong with it.
    fn judge(
        &self,
        outcome: Option<&Outcome>,
        expected: Option<&Measurement>,
    ) -> (String, Option<f64>, Option<String>) {
        match outcome {
            None => (String::new(), None, None),
            Some(Outcome::Failed(why)) => ("failed".into(), None, Some(why.clone())),
            Some(Outcome::TooSlow) => (
                format!("> {LIMIT_SECONDS} s"),
                (self.figure == Figure::Time).then_some(f64::from(LIMIT_SECONDS) * 1e3),
                Some("too slow".into()),
            ),
            Some(Outcome::Measured(measured)) => {
                let value = self.figure.of(measured);
                let decimals = [1.0, 10.0, 100.0]
                    .iter()
                    .filter(|&&top| value < top)
                    .count();
                let text = format!("{value:.decimals$}");
                match expected.filter(|expected| !expected.same_answer(measured)) {
                    None => (text, Some(value), None),
                    Some(expected) => (
                        format!("≠ {text}"),
                        // A peer that only orders the answer differently still did the work.
                        (measured.count == expected.count).then_some(value),
                        Some(format!("got {measured}, expected {expected}")),
                    ),
                }
            }
        }
    }
}
