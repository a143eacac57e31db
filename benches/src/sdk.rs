//! The `systemd-journal-sdk` crate as a peer, at its fastest: snapshot bounds, payload visitor.

use std::path::Path;

use anyhow::Result;
use journal::{DirectoryReader, ReaderOptions};

use crate::workloads::{Reader, touch};

pub struct Sdk(DirectoryReader);

impl Sdk {
    fn sum(&mut self, wanted: impl Fn(&[u8]) -> bool) -> Result<u64> {
        let mut digest = 0;
        self.0.visit_entry_payloads(|payload| {
            if wanted(payload) {
                digest += touch(payload);
            }
            Ok(())
        })?;
        Ok(digest)
    }
}

impl Reader for Sdk {
    fn open(directory: &Path) -> Result<Self> {
        let options = ReaderOptions::snapshot();
        Ok(Self(DirectoryReader::open_with_options(
            directory, options,
        )?))
    }

    fn next(&mut self) -> Result<bool> {
        Ok(self.0.next()?)
    }

    fn previous(&mut self) -> Result<bool> {
        Ok(self.0.previous()?)
    }

    fn seek_tail(&mut self) {
        self.0.seek_tail();
    }

    fn seek_realtime(&mut self, usec: u64) {
        self.0.seek_realtime(usec);
    }

    fn seek_cursor(&mut self, cursor: &str) -> Result<()> {
        Ok(self.0.seek_cursor(cursor)?)
    }

    fn add_match(&mut self, payload: &str) -> Result<()> {
        self.0.add_match(payload.as_bytes());
        Ok(())
    }

    fn realtime(&mut self) -> Result<u64> {
        Ok(self.0.get_realtime_usec()?)
    }

    fn cursor(&mut self) -> Result<String> {
        Ok(self.0.get_cursor()?)
    }

    fn all_fields(&mut self) -> Result<u64> {
        self.sum(|_| true)
    }

    // One visit is faster than a `get_entry_payload` for each name.
    fn fields(&mut self, names: &[&str]) -> Result<u64> {
        self.sum(|payload| {
            names.iter().any(|name| {
                payload.get(name.len()) == Some(&b'=') && payload.starts_with(name.as_bytes())
            })
        })
    }

    fn visit_values(&mut self, name: &str, mut visit: impl FnMut(&[u8])) -> Result<()> {
        Ok(self.0.visit_unique_values(name, |value| {
            visit(value);
            Ok(())
        })?)
    }
}
