//! The Rust readers' default policy: a lost tail ends the read quietly, other damage is an error.

use journalkit::snapshot::{IndexedSnapshot, SnapshotOptions};
use journalkit::{
    Bounds, Direction, DirectoryReader, ErrorKind, FileReader, OpenFlags, Reader, ReaderOptions,
    RecoveryReason, RecoveryStatus, SdJournal,
};

use crate::support::damage::Damage;
use crate::support::export::{EPOCH, SECOND};
use crate::support::fixtures::{self, Unpacked};
use crate::support::image::{Image, Kind, State, header};
use crate::support::writer::Format;

fn crashed() -> Image {
    let mut image = fixtures::image(Format::TINY);
    image.set_state(State::Online);
    image
}

/// The steps made, and the error that ended them, if any.
fn read(reader: &mut Reader, direction: Direction) -> (u64, Option<ErrorKind>) {
    let mut steps = 0;
    loop {
        match reader.step(direction) {
            Ok(true) => steps += 1,
            Ok(false) => return (steps, None),
            Err(error) => {
                assert!(error.path().is_some(), "{error}");
                return (steps, Some(error.kind()));
            }
        }
    }
}

#[test]
fn an_interrupted_append_leaves_the_intact_prefix() {
    let healthy = crashed();
    let (entries, arrays) = (healthy.objects(Kind::Entry), healthy.main_arrays());
    let (last_array, earlier_arrays) = arrays.split_last().unwrap();
    let slots = |&array: &usize| (healthy.extent(array).len() as u64 - 24) / 4;
    let before_last_array = earlier_arrays.iter().map(slots).sum();
    let cases = [
        (
            Damage::zero_object(&healthy, entries[199]),
            RecoveryReason::MissingEntry,
            entries[199],
            199,
        ),
        (
            Damage::Zero(entries[190]..usize::MAX),
            RecoveryReason::MissingEntry,
            entries[190],
            190,
        ),
        (
            Damage::Cut(entries[190] + 20),
            RecoveryReason::MissingEntry,
            entries[190],
            190,
        ),
        (
            Damage::zero_object(&healthy, *last_array),
            RecoveryReason::MissingEntryArray,
            *last_array,
            before_last_array,
        ),
    ];
    for (damage, reason, offset, left) in cases {
        let file = Unpacked::new(&damage.of(&healthy));
        for bounds in [Bounds::Live, Bounds::Snapshot] {
            let options = ReaderOptions::default().bounds(bounds);
            let mut reader = FileReader::open_with(file.path(), &options).unwrap();
            assert_eq!(
                read(&mut reader, Direction::Forward),
                (left, None),
                "{damage:x?}"
            );
            assert_eq!(read(&mut reader, Direction::Forward), (0, None));
            let status = reader.recovery_status().unwrap();
            assert_eq!(
                (status.reason, status.offset),
                (reason, offset as u64),
                "{damage:x?}"
            );
            assert_eq!(
                (status.declared_entries, status.recovered_entries),
                (200, left)
            );
            assert_eq!(
                (reader.header().n_entries, reader.header().file_id),
                (200, status.file_id)
            );

            let mut reader = DirectoryReader::open_with(file.directory(), &options).unwrap();
            reader.seek_tail();
            assert_eq!(
                read(&mut reader, Direction::Backward),
                (left, None),
                "{damage:x?}"
            );
            assert_eq!(reader.recovery_statuses(), [status]);
        }
    }
}

#[test]
fn a_match_is_held_to_the_intact_prefix() {
    let healthy = crashed();
    let file = Unpacked::new(
        &Damage::zero_object(&healthy, healthy.objects(Kind::Entry)[199]).of(&healthy),
    );
    let mut reader = FileReader::open(file.path()).unwrap();
    reader.add_match("PRIORITY=7").unwrap();
    assert_eq!(read(&mut reader, Direction::Forward), (24, None));
}

#[test]
fn a_healthy_file_has_no_status() {
    let file = Unpacked::new(&crashed());
    let mut reader = FileReader::open(file.path()).unwrap();
    assert_eq!(read(&mut reader, Direction::Forward), (200, None));
    assert_eq!(reader.recovery_status(), None);
}

#[test]
fn other_damage_is_an_error_that_keeps_the_position() {
    let healthy = crashed();
    let (entries, arrays) = (healthy.objects(Kind::Entry), healthy.main_arrays());
    let hole = Damage::zero_object(&healthy, entries[100]);
    let wrong_type = Damage::Put {
        at: entries[199],
        value: Kind::Field as u64,
    };
    for (damage, steps) in [
        (hole, 100),
        (wrong_type, 199),
        (Damage::loop_array(arrays[1]), 12),
        (Damage::zero_object(&healthy, arrays[2]), 12),
    ] {
        let file = Unpacked::new(&damage.of(&healthy));
        let mut reader = FileReader::open(file.path()).unwrap();
        assert_eq!(
            read(&mut reader, Direction::Forward),
            (steps, Some(ErrorKind::Corrupt)),
            "{damage:x?}"
        );
        assert_eq!(reader.get_seqnum().unwrap().0, steps);
        assert_eq!(
            read(&mut reader, Direction::Forward),
            (0, Some(ErrorKind::Corrupt))
        );
        assert_eq!(reader.recovery_status(), None);
    }
}

#[test]
fn a_lost_posting_tail_is_an_error_where_it_could_hide_entries() {
    let healthy = crashed();
    let array = *healthy
        .posting_arrays(healthy.data("PRIORITY=6"))
        .last()
        .unwrap();
    let file = Unpacked::new(&Damage::zero_object(&healthy, array).of(&healthy));
    let mut reader = FileReader::open(file.path()).unwrap();
    assert_eq!(read(&mut reader, Direction::Forward), (200, None));
    reader.seek_head();
    reader.add_match("PRIORITY=6").unwrap();
    assert_eq!(
        read(&mut reader, Direction::Forward).1,
        Some(ErrorKind::Corrupt)
    );
}

#[test]
fn a_cycle_in_an_index_is_an_error() {
    let healthy = crashed();
    let mut image = Damage::loop_values(healthy.data("PRIORITY=4")).of(&healthy);
    Damage::loop_hash_chain(healthy.field("INDEX")).apply(&mut image);
    let file = Unpacked::new(&image);
    let reader = FileReader::open(file.path()).unwrap();
    assert_eq!(
        reader.unique_values("PRIORITY").unwrap_err().kind(),
        ErrorKind::Corrupt
    );
    assert_eq!(
        reader.enumerate_fields().unwrap_err().kind(),
        ErrorKind::Corrupt
    );
}

#[test]
fn a_cycle_in_a_hash_chain_fails_the_match_each_time_until_it_is_flushed() {
    let mut image = crashed();
    for data in image.objects(Kind::Data) {
        // With another hash, no value ends the search before its loop.
        image.put(data + 16, 1);
        Damage::loop_hash_chain(data).apply(&mut image);
    }
    let file = Unpacked::new(&image);
    let mut reader = FileReader::open(file.path()).unwrap();
    reader.add_match("PRIORITY=6").unwrap();
    for _ in 0..2 {
        assert_eq!(
            read(&mut reader, Direction::Forward),
            (0, Some(ErrorKind::Corrupt))
        );
    }
    reader.flush_matches();
    assert_eq!(read(&mut reader, Direction::Forward), (200, None));
}

#[test]
fn the_facade_reports_a_lost_tail_and_the_strict_calls_refuse_it() {
    let healthy = crashed();
    let damage = Damage::zero_object(&healthy, healthy.objects(Kind::Entry)[199]);
    let file = Unpacked::new(&damage.of(&healthy));
    let mut facade = SdJournal::open_files([file.path()], OpenFlags::NONE).unwrap();
    assert_eq!(read(&mut facade, Direction::Forward), (199, None));
    let counts = |status: &RecoveryStatus| (status.declared_entries, status.recovered_entries);
    assert_eq!(
        Vec::from_iter(facade.recovery_statuses().iter().map(counts)),
        [(200, 199)]
    );
    let refusals = [
        journalkit::verify_file(file.path()).err(),
        IndexedSnapshot::open(file.path(), SnapshotOptions::default()).err(),
    ];
    for refusal in refusals {
        assert_eq!(refusal.unwrap().kind(), ErrorKind::Corrupt);
    }
}

#[test]
fn names_and_values_do_not_depend_on_the_entry_arrays() {
    let mut image = crashed();
    for array in image.objects(Kind::Array) {
        image.zero(image.extent(array));
    }
    let file = Unpacked::new(&image);
    let reader = FileReader::open(file.path()).unwrap();
    assert_eq!(reader.unique_values("PRIORITY").unwrap().len(), 8);
    assert_eq!(reader.enumerate_fields().unwrap().len(), 11);
    assert_eq!(reader.recovery_status(), None);
}

#[test]
fn a_tail_that_was_unavailable_is_read_once_the_count_changes() {
    let healthy = crashed();
    let mut early = Damage::Zero(healthy.objects(Kind::Entry)[198]..usize::MAX).of(&healthy);
    early.put(header::N_ENTRIES, 199);
    let file = Unpacked::new(&early);
    let mut reader = FileReader::open(file.path()).unwrap();
    assert_eq!(read(&mut reader, Direction::Forward), (198, None));
    for _ in 0..3 {
        assert_eq!(read(&mut reader, Direction::Forward), (0, None));
    }
    assert_eq!(reader.notices().len(), 1);
    healthy.save(file.path());
    assert_eq!(read(&mut reader, Direction::Forward), (2, None));
}

#[test]
fn a_selected_entry_that_is_damaged_keeps_the_position_and_a_time_seek_passes_it() {
    let healthy = crashed();
    let damage = Damage::zero_object(&healthy, healthy.objects(Kind::Entry)[14]);
    let file = Unpacked::new(&damage.of(&healthy));
    let mut reader = FileReader::open(file.path()).unwrap();
    reader.add_match("PRIORITY=6").unwrap();
    assert_eq!(
        read(&mut reader, Direction::Forward),
        (1, Some(ErrorKind::Corrupt))
    );
    assert_eq!(reader.get_value("INDEX").unwrap(), Some(&b"6"[..]));
    reader.seek_realtime(EPOCH + 150 * SECOND);
    assert_eq!(read(&mut reader, Direction::Forward), (7, None));
}

#[test]
fn damage_in_a_later_file_is_met_only_when_the_read_gets_there() {
    // A keyed hash would not survive the change of ID below.
    let mut image = fixtures::image(Format {
        keyed: false,
        ..Format::TINY
    });
    image.set_state(State::Archived);
    image.renumber(1, 1..);
    let first = Unpacked::new(&image);
    image.renumber(1, 201..);
    image.overwrite(header::FILE_ID, &[7; 16]);
    let clocks = image.objects(Kind::Entry).into_iter();
    let clocks = clocks.flat_map(|entry| [entry + 24, entry + 32]);
    for clock in clocks.chain([0, 8, 16].map(|at| header::HEAD_REALTIME + at)) {
        image.put(clock, image.get(clock) + 200 * SECOND);
    }
    Damage::zero_object(&image, image.objects(Kind::Entry)[6]).apply(&mut image);
    image.save(&first.directory().join("later.journal"));

    let mut reader = DirectoryReader::open(first.directory()).unwrap();
    assert_eq!(reader.skip(Direction::Forward, 8).unwrap(), 8);
    reader.add_match("PRIORITY=6").unwrap();
    assert_eq!(
        read(&mut reader, Direction::Forward),
        (24, Some(ErrorKind::Corrupt))
    );
}
