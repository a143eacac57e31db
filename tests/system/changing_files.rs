//! Files that change between two calls of a Rust reader, or during one.

use std::fs::{self, File};
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::time::Duration;

use journalkit::{DamagePolicy, Reader, ReaderOptions};
use tempfile::TempDir;

use crate::support::export::{Record, SECOND};
use crate::support::image::{Image, Kind, State};
use crate::support::writer::Format;

pub fn append(path: &Path, indexes: Range<u64>) {
    Format::CURRENT.write(path, indexes.map(Record::numbered));
}

pub fn open(directory: &TempDir, policy: DamagePolicy) -> Reader {
    let options = ReaderOptions::default().damage_policy(policy);
    Reader::open_directory(directory.path(), &options).unwrap()
}

pub fn rest(reader: &mut Reader) -> Vec<u64> {
    let mut indexes = Vec::new();
    while reader.next().unwrap() {
        let index = reader.get_value("INDEX").unwrap().unwrap();
        indexes.push(str::from_utf8(index).unwrap().parse().unwrap());
    }
    indexes
}

pub fn news(reader: &mut Reader) -> Vec<u64> {
    reader.wait(Some(Duration::ZERO)).unwrap();
    rest(reader)
}

fn resize(path: &Path, len: u64) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_len(len).unwrap();
}

/// `rsync --inplace` writes the header first, and a network file system may.
#[test]
fn entries_that_arrive_after_their_header_hold_back_no_later_ones() {
    let (source, directory) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let [source, copy] = [&source, &directory].map(|parent| parent.path().join("a.journal"));
    append(&source, 0..100);
    let mut torn = Image::load(&source);
    torn.save(&copy);
    let mut reader = open(&directory, DamagePolicy::Salvage);
    let mut got = news(&mut reader);

    append(&source, 100..150);
    torn.overwrite(0, &Image::load(&source).bytes[..272]);
    torn.save(&copy);
    got.extend(news(&mut reader));
    Image::load(&source).save(&copy);
    got.extend(news(&mut reader));

    for appended in [150..160, 160..170] {
        append(&source, appended);
        Image::load(&source).save(&copy);
        got.extend(news(&mut reader));
    }
    Image::edit(&copy, |image| image.set_state(State::Archived));
    got.extend(news(&mut reader));
    assert_eq!(got, Vec::from_iter(0..170));
}

#[test]
fn a_file_that_is_vacuumed_while_its_values_are_listed_gives_no_false_one() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("a.journal");
    let record = |index| Record::numbered(index).with("LONG", format!("{index:0300}"));
    Format::SMALL.write(&path, (0..8).map(record));
    let reader = open(&directory, DamagePolicy::Salvage);
    let mut lengths = Vec::new();
    let _ = reader.visit_unique_values("LONG", |value| {
        lengths.push(value.len());
        if lengths.len() == 2 {
            resize(&path, 0);
        }
        ControlFlow::Continue(())
    });
    assert!(lengths.iter().all(|&len| len == 300), "{lengths:?}");
}

#[test]
fn seeking_by_time_goes_on_after_a_file_is_vacuumed() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("a.journal");
    append(&path, 0..100);
    // Enough files for their searches to be prefetched.
    for index in 100..120 {
        Format::TINY.write(
            &directory.path().join(format!("{index}.journal")),
            [Record::numbered(index)],
        );
    }
    let mut reader = open(&directory, DamagePolicy::Salvage);
    let mut seek = |index| {
        reader.seek_realtime(Record::numbered(index).realtime);
        assert!(reader.next().unwrap());
        reader.get_realtime_usec().unwrap()
    };
    seek(50);
    resize(&path, 0);
    for index in [70, 80] {
        assert_eq!(seek(index), Record::numbered(100).realtime);
    }
}

/// A follower on entry 4, while entries that sort before that one are waiting.
fn follower_with_late_entries(directory: &TempDir) -> Reader {
    append(&directory.path().join("a.journal"), 0..5);
    let mut reader = open(directory, DamagePolicy::Salvage);
    assert_eq!(news(&mut reader), Vec::from_iter(0..5));
    let lagging = |index: u64| {
        let own = Record::numbered(index % 1000);
        Record::new(own.realtime - 1000 * SECOND, own.monotonic, 7).with("INDEX", index.to_string())
    };
    Format::SMALL.write(
        &directory.path().join("b.journal"),
        (1000..1002).map(lagging),
    );
    reader.wait(Some(Duration::ZERO)).unwrap();
    reader
}

#[test]
fn a_follower_may_seek_to_its_own_cursor_twice() {
    let directory = TempDir::new().unwrap();
    let mut reader = follower_with_late_entries(&directory);
    let cursor = reader.get_cursor().unwrap();
    reader.seek_cursor(&cursor).unwrap();
    reader.seek_cursor(&cursor).unwrap();
    assert_eq!(rest(&mut reader), [4, 1000, 1001]);
}

#[test]
fn a_checkpoint_after_a_seek_to_the_own_cursor_loses_nothing() {
    let directory = TempDir::new().unwrap();
    let mut reader = follower_with_late_entries(&directory);
    reader.seek_cursor(&reader.get_cursor().unwrap()).unwrap();
    let mut restarted = open(&directory, DamagePolicy::Salvage);
    restarted.seek_checkpoint(reader.checkpoint().unwrap());
    assert_eq!(rest(&mut reader), [4, 1000, 1001]);
    assert_eq!(rest(&mut restarted), [1000, 1001, 4]);
}

#[test]
fn a_damaged_file_is_followed_while_its_writer_runs() {
    const LAST: u64 = 30_000;
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("a.journal");
    append(&path, 0..50);
    Image::edit(&path, |image| {
        image.zero(image.extent(image.objects(Kind::Entry)[20]));
    });
    let mut reader = open(&directory, DamagePolicy::Salvage);
    let mut got = news(&mut reader);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| append(&path, 50..LAST));
        while !writer.is_finished() {
            got.extend(news(&mut reader));
        }
    });
    got.extend(news(&mut reader));
    let expected = (0..LAST).filter(|&index| index != 20);
    assert!(got.iter().copied().eq(expected), "{} entries", got.len());
}

/// Each reader is new, so it reads the header and its lookups by copies while they change.
#[test]
fn new_readers_of_a_file_that_is_being_written_miss_nothing() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("a.journal");
    append(&path, 0..8);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| append(&path, 8..60_000));
        while !writer.is_finished() {
            let mut reader = open(&directory, DamagePolicy::RecoverTail);
            reader.add_match("PRIORITY=6").unwrap();
            reader.seek_tail();
            assert!(reader.previous().unwrap());
            let mut times = vec![reader.get_realtime_usec().unwrap()];
            reader.refresh().unwrap();
            while times.len() < 4 && reader.next().unwrap() {
                times.push(reader.get_realtime_usec().unwrap());
            }
            let is_unbroken = times.windows(2).all(|pair| pair[1] - pair[0] == 8 * SECOND);
            assert!(is_unbroken, "{times:?}");
            assert!(reader.notices().is_empty(), "{:?}", reader.notices());
        }
    });
}

/// The step that finds nothing must change nothing.
#[test]
fn reaching_the_end_under_a_match_hides_nothing_once_the_match_is_gone() {
    let Some(directory) = crate::support::fixtures::real_set("armv7-v244") else {
        return;
    };
    let [plain, after_the_end] = [false, true].map(|reaches_end| {
        let mut reader = open(&directory, DamagePolicy::Salvage);
        reader.seek_realtime(0x5_bd6c_d610_b07f);
        let message = "[    3.534978] bcm2835-codec bcm2835-codec: Loaded V4L2 decode";
        reader.add_match(format!("MESSAGE={message}")).unwrap();
        assert!(reader.previous().unwrap());
        assert!(!(reaches_end && reader.next().unwrap()));
        reader.clear_matches();
        let step = || reader.next().unwrap().then(|| reader.get_cursor().unwrap());
        Vec::from_iter(std::iter::from_fn(step))
    });
    let lost = plain.iter().filter(|entry| !after_the_end.contains(entry));
    let lost = Vec::from_iter(lost.map(ToString::to_string));
    assert!(
        lost.is_empty(),
        "{} of {}: {lost:#?}",
        lost.len(),
        plain.len()
    );
}

/// journald gives one time to all lines that it reads at once.
#[test]
fn equal_lines_on_both_sides_of_a_rotation_are_all_followed() {
    for is_vacuumed in [false, true] {
        let directory = TempDir::new().unwrap();
        let deliver = |name: &str, indexes: [u64; 3], first_seqnum: u64, state| {
            let path = directory.path().join(name);
            Format::SMALL.write(&path, indexes.map(Record::numbered));
            Image::edit(&path, |image| {
                image.renumber(1, first_seqnum..);
                image.set_state(state);
            });
        };
        deliver("system@1.journal", [0, 1, 1], 1, State::Archived);
        let mut follower = open(&directory, DamagePolicy::Salvage);
        let mut got = news(&mut follower);
        deliver("system.journal", [1, 1, 2], 4, State::Online);
        if is_vacuumed {
            fs::remove_file(directory.path().join("system@1.journal")).unwrap();
        }
        got.extend(news(&mut follower));
        assert_eq!(got, [0, 1, 1, 1, 1, 2], "{is_vacuumed}");
    }
}
