//! Journals with what makes counting and paging hard.

use std::path::Path;

use fastrand::Rng;
use tempfile::TempDir;

use crate::support::export::{BOOT, EPOCH, Record, SECOND};
use crate::support::image::{Image, State};
use crate::support::writer::Format;

pub fn directory() -> TempDir {
    TempDir::with_prefix("journals").unwrap()
}

#[derive(Clone, Copy)]
pub struct Machine {
    pub number: u128,
    pub entries: u64,
    pub has_source_times: bool,
    pub clock_steps_back: bool,
}

impl Machine {
    /// Times lie on a grid, so that many are equal, within a machine and between machines.
    pub fn records(self, rng: &mut Rng) -> Vec<Record> {
        let mut time = EPOCH + 1000 * SECOND;
        let record = |index: u64| {
            time += [0, 0, 1, 1, SECOND / 2, SECOND][rng.usize(..6)];
            if self.clock_steps_back && rng.u32(..300) == 0 {
                time -= 50 * SECOND;
            }
            let word = ["alpha", "Beta", "GAMMA", "debug", "debugging"][rng.usize(..5)];
            let padding = " padding".repeat(if rng.u32(..20) == 0 { 100 } else { 0 });
            let mut record = Record::new(time, index + 1, BOOT + self.number)
                .with("_MACHINE_ID", format!("{:032x}", self.number))
                .with("_TRANSPORT", "journal")
                .with("PRIORITY", rng.u8(..8).to_string())
                .with(
                    "MESSAGE",
                    format!("{word} {}/{index}{padding}", self.number),
                );
            if rng.u32(..4) > 0 {
                record = record.with("UNIT", ["a", "b", "c", "-", "", &padding][rng.usize(..6)]);
            }
            for _ in 0..rng.u32(..3) {
                record = record.with("TAG", ["red", "green", "blue"][rng.usize(..3)]);
            }
            if rng.u32(..50) == 0 {
                record = (0..150).fold(record, |it, n| it.with(&format!("WIDE_{n}"), "x"));
            }
            let source = match rng.u32(..12) {
                _ if !self.has_source_times => return record,
                0 => "0".to_owned(),
                1 => "soon".to_owned(),
                2 => (time + SECOND).to_string(),
                3 => (time - 300 * SECOND).to_string(),
                4..8 => (time / SECOND * SECOND - rng.u64(..20) * SECOND).to_string(),
                _ => return record,
            };
            record.with("_SOURCE_REALTIME_TIMESTAMP", source)
        };
        (0..self.entries).map(record).collect()
    }

    /// A file whose clock rises passes for journald's own.
    pub fn write(self, directory: &Path, name: &str, format: Format, records: &[Record]) {
        let stem = if self.clock_steps_back {
            "remote"
        } else {
            "system"
        };
        let path = directory.join(format!("{stem}-{}{name}.journal", self.number));
        format.write(&path, records);
        Image::edit(&path, |image| {
            image.set_machine(self.number);
            image.set_state(if self.number.is_multiple_of(2) {
                State::Online
            } else {
                State::Archived
            });
        });
    }
}

/// Four machines in several formats. The last one's files share some entries.
pub fn mixed(seed: u64, entries: u64) -> TempDir {
    let (directory, mut rng) = (directory(), Rng::with_seed(seed));
    let formats = Format::SMALL.up_to(32 << 20).variants();
    for number in 1..=4 {
        let machine = Machine {
            number,
            entries: if number < 3 { entries } else { entries / 4 },
            has_source_times: number == 1 || rng.bool(),
            clock_steps_back: number == 3,
        };
        let (records, format) = (machine.records(&mut rng), *rng.choice(&formats).unwrap());
        let shared = if number == 4 { records.len() / 3 } else { 0 };
        machine.write(
            directory.path(),
            "",
            format,
            &records[..records.len() - shared],
        );
        if shared > 0 {
            machine.write(directory.path(), "-copy", format, &records[shared..]);
        }
    }
    directory
}
