//! Journals that already exist: the committed ones, and the real ones kept outside the repository.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::export::Record;
use super::image::Image;
use super::settings;
use super::writer::Format;

/// The directory of the small journal that the examples read.
pub fn sample() -> PathBuf {
    settings::repository().join("tests/fixtures/sample")
}

/// The committed `.journal.zst` in this layout, hash and codec. It holds [`records`].
pub fn packed(format: Format) -> PathBuf {
    let name = format!("tests/fixtures/formats/{}.journal.zst", format.name());
    settings::repository().join(name)
}

/// The contents of [`packed`].
pub fn image(format: Format) -> Image {
    Image::new(zstd::decode_all(File::open(packed(format)).unwrap()).unwrap())
}

/// A temporary directory that holds an image as `system.journal`.
pub struct Unpacked {
    directory: TempDir,
    path: PathBuf,
}

impl Unpacked {
    pub fn new(image: &Image) -> Self {
        let directory = TempDir::new().unwrap();
        let path = directory.path().join("system.journal");
        image.save(&path);
        Self { directory, path }
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// 200 numbered entries, a few of which have awkward fields.
pub fn records() -> Vec<Record> {
    let awkward = |record: Record, index| match index {
        3 => record.with("EMPTY", ""),
        10 => record.with("BINARY", b"\0\x01\n\xff\x1b[31m="),
        20 => record.with("TAG", "red").with("TAG", "green"),
        21 => record.with("TAG", "green").with("TAG", "green"),
        30 => record.with("LINES", "first\nsecond\n"),
        57 => record.with("LARGE", "0123456789".repeat(10_000)),
        _ => record,
    };
    (0..200)
        .map(|index| awkward(Record::numbered(index), index))
        .collect()
}

/// The data object of the one `LARGE` field of [`records`], in an image with no compression.
pub fn large_value(image: &Image) -> usize {
    image.data(&format!("LARGE={}", "0123456789".repeat(10_000)))
}

/// The paths in `directory`, sorted.
pub fn list(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Sets of journals from real machines.
pub const REAL_SETS: [&str; 6] = [
    "arch-v198",
    "ubuntu16",
    "armv7-v244",
    "fedora37-v251-no-rtc",
    "fedora-user-compact",
    "opensuse-v253",
];

/// One of [`REAL_SETS`], decompressed, or `None` after a loud skip.
pub fn real_set(name: &str) -> Option<TempDir> {
    let directory = TempDir::new().unwrap();
    unpack_real_set(name, directory.path()).map(|()| directory)
}

pub fn unpack_real_set(name: &str, directory: &Path) -> Option<()> {
    for packed in list(&settings::shared(&format!("journals/{name}"))?) {
        let plain = File::create(directory.join(packed.file_stem().unwrap())).unwrap();
        zstd::stream::copy_decode(File::open(&packed).unwrap(), plain).unwrap();
    }
    Some(())
}
