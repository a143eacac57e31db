//! Journal files made by stock's `systemd-journal-remote`.

use std::borrow::Borrow;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use super::export::Record;
use super::settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Plain,
    Xz,
    Lz4,
    Zstd,
}

/// What kind of file to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub compact: bool,
    pub keyed: bool,
    pub codec: Codec,
    /// The size at which the writer rotates. It also sets the size of the data hash table.
    pub max_size: u64,
}

impl Format {
    /// What journald writes today.
    pub const CURRENT: Self = Self {
        compact: true,
        keyed: true,
        codec: Codec::Zstd,
        max_size: 128 << 20,
    };

    /// The same with a small hash table: room for about 8,000 different values.
    pub const SMALL: Self = Self::CURRENT.up_to(8 << 20);

    /// The same with the smallest hash table: room for about 1,500 different values.
    pub const TINY: Self = Self::CURRENT.up_to(512 << 10);

    pub const fn up_to(self, max_size: u64) -> Self {
        Self { max_size, ..self }
    }

    /// This size in every layout, hash and codec.
    pub fn variants(self) -> Vec<Self> {
        let mut all = Vec::new();
        for (compact, keyed) in [(true, true), (true, false), (false, true), (false, false)] {
            let codecs = [Codec::Plain, Codec::Xz, Codec::Lz4, Codec::Zstd];
            all.extend(codecs.map(|codec| Self {
                compact,
                keyed,
                codec,
                ..self
            }));
        }
        all
    }

    /// Such as `compact-keyed-zstd`.
    pub fn name(self) -> String {
        let layout = if self.compact { "compact" } else { "regular" };
        let hash = if self.keyed { "keyed" } else { "jenkins" };
        format!("{layout}-{hash}-{:?}", self.codec).to_lowercase()
    }

    /// Stock's writer, set to append its standard input to `path`.
    pub fn command(self, path: &Path) -> Command {
        let mut command = Command::new(settings::stock("bin/systemd-journal-remote"));
        command
            .env("SYSTEMD_JOURNAL_COMPACT", self.compact.to_string())
            .env("SYSTEMD_JOURNAL_KEYED_HASH", self.keyed.to_string())
            .env("SYSTEMD_LOG_LEVEL", "warning")
            // The writer would otherwise vacuum its neighbours.
            .args(["--max-files=100000", "--max-use=1T", "--keep-free=1M"])
            .arg(format!("--max-file-size={}", self.max_size))
            .args(["--split-mode=none", "--output"])
            .arg(std::path::absolute(path).unwrap())
            .arg("-");
        match self.codec {
            Codec::Plain => command.arg("--compress=no"),
            codec => command.env(
                "SYSTEMD_JOURNAL_COMPRESS",
                format!("{codec:?}").to_uppercase(),
            ),
        };
        command
    }

    /// Appends `records` to the file `path`, which is created with its directory if need be.
    pub fn write(self, path: &Path, records: impl IntoIterator<Item = impl Borrow<Record>>) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut writer = self.command(path).stdin(Stdio::piped()).spawn().unwrap();
        let mut input = BufWriter::with_capacity(1 << 16, writer.stdin.take().unwrap());
        for record in records {
            record.borrow().export(&mut input).unwrap();
        }
        input.flush().unwrap();
        drop(input);
        let status = writer.wait().unwrap();
        assert!(status.success(), "writing {}: {status}", path.display());
    }
}
