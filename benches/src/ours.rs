//! journalkit's Rust API, used as the peer crate is: snapshot bounds, payload visitor.

use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;
use journalkit::{Bounds, DamagePolicy, Direction, DirectoryReader, ReaderOptions};

use crate::workloads::{Reader, touch};

pub struct Ours(DirectoryReader);

impl Reader for Ours {
    fn open(directory: &Path) -> Result<Self> {
        let options = ReaderOptions::default()
            .bounds(Bounds::Snapshot)
            .damage_policy(DamagePolicy::Salvage);
        Ok(Self(DirectoryReader::open_with(directory, &options)?))
    }

    fn next(&mut self) -> Result<bool> {
        Ok(self.0.next()?)
    }

    fn previous(&mut self) -> Result<bool> {
        Ok(self.0.previous()?)
    }

    fn skip(&mut self, count: u64) -> Result<bool> {
        Ok(self.0.skip(Direction::Forward, count)? == count)
    }

    fn seek_tail(&mut self) {
        self.0.seek_tail();
    }

    fn seek_realtime(&mut self, usec: u64) {
        self.0.seek_realtime(usec);
    }

    fn seek_cursor(&mut self, cursor: &str) -> Result<()> {
        self.0
            .seek_cursor_direction(&cursor.parse()?, Direction::Forward)?;
        Ok(())
    }

    fn add_match(&mut self, payload: &str) -> Result<()> {
        Ok(self.0.add_match(payload)?)
    }

    fn realtime(&mut self) -> Result<u64> {
        Ok(self.0.get_realtime_usec()?)
    }

    fn cursor(&mut self) -> Result<String> {
        Ok(self.0.get_cursor()?.to_string())
    }

    fn all_fields(&mut self) -> Result<u64> {
        let mut digest = 0;
        self.0
            .visit_entry_payloads(|payload| digest += touch(payload))?;
        Ok(digest)
    }

    fn fields(&mut self, names: &[&str]) -> Result<u64> {
        names
            .iter()
            .map(|name| Ok(self.0.get_data(name)?.map_or(0, touch)))
            .sum()
    }

    fn visit_values(&mut self, name: &str, mut visit: impl FnMut(&[u8])) -> Result<()> {
        Ok(self.0.visit_unique_values(name, |value| {
            visit(value);
            ControlFlow::Continue(())
        })?)
    }
}
