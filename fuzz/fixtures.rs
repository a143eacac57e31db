//! The journals that the fuzz targets start from.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::LazyLock;

use journalkit::{Direction, Reader, ReaderOptions};

fn directory() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures")
}

/// The bytes of a file in every layout, hash and codec.
pub static FORMATS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let entries = fs::read_dir(directory().join("formats")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
        .iter()
        .map(|path| zstd::decode_all(File::open(path).unwrap()).unwrap())
        .collect()
});

pub fn sample() -> Reader {
    Reader::open_directory(directory().join("sample"), &ReaderOptions::default()).unwrap()
}

/// The sequence numbers from the reader's position to the end.
pub fn seqnums(reader: &mut Reader, direction: Direction) -> Vec<u64> {
    std::iter::from_fn(|| {
        reader
            .step(direction)
            .unwrap()
            .then(|| reader.get_seqnum().unwrap().0)
    })
    .collect()
}
