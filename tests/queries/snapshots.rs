//! Indexed snapshots: what they give, what they refuse, and that appends stay invisible.

use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fastrand::Rng;
use journalkit::snapshot::{IndexedSnapshot, SnapshotEntry, SnapshotOptions};
use journalkit::{Error, ErrorKind, FileReader, Result};

use crate::support::damage::{self, Damage};
use crate::support::fixtures::{self, Unpacked};
use crate::support::image::{Image, Kind, header};
use crate::support::writer::Format;
use crate::support::{process, settings};

type Visitor<'a> = &'a mut dyn FnMut(&mut SnapshotEntry<'_>) -> Result<()>;

/// The sequence numbers that a visit gives. All payloads are read.
fn seqnums(visit: impl FnOnce(Visitor<'_>) -> Result<()>) -> Result<Vec<u64>> {
    let mut seqnums = Vec::new();
    visit(&mut |entry| {
        seqnums.push(entry.seqnum());
        entry.visit_payloads(|_| {})
    })?;
    Ok(seqnums)
}

fn declared() -> SnapshotOptions {
    SnapshotOptions::default()
        .field("TAG")
        .field("PRIORITY")
        .value("PRIORITY", "7")
        .value("TAG", "none")
}

#[test]
fn visits_give_what_a_reader_does_in_every_format() {
    for format in Format::TINY.variants() {
        let path = fixtures::packed(format);
        let mut snapshot = IndexedSnapshot::open(&path, declared()).unwrap();
        let mut reader = FileReader::open(&path).unwrap();
        let compare = |entry: &mut SnapshotEntry| {
            assert!(reader.next()?);
            assert_eq!(
                (entry.monotonic(), entry.boot_id()),
                reader.get_monotonic_usec()?
            );
            assert_eq!(entry.realtime(), reader.get_realtime_usec()?);
            let mut payloads = reader.entry_payloads()?;
            entry.visit_payloads(|payload| assert_eq!(Some(payload), payloads.next()))?;
            assert_eq!(payloads.next(), None);
            Ok::<_, Error>(())
        };
        snapshot.visit_entries(compare).unwrap();
        assert!(
            !reader.next().unwrap() && snapshot.entry_count() == 200 && !snapshot.is_archived()
        );
        assert_eq!(snapshot.captured_count("PRIORITY", "7").unwrap(), Some(25));
        assert_eq!(snapshot.captured_count("TAG", "none").unwrap(), None);
        let mut matching =
            |name, value: &str| seqnums(|visit| snapshot.visit_match(name, value, visit)).unwrap();
        assert_eq!(
            matching("PRIORITY", "3"),
            Vec::from_iter((4..=200).step_by(8))
        );
        assert_eq!(matching("LARGE", &"0123456789".repeat(10_000)), [58]);
        assert_eq!(
            (matching("EMPTY", ""), matching("EMPTY", "x")),
            (vec![4], vec![])
        );
        assert_eq!(
            seqnums(|visit| snapshot.visit_field("TAG", |_| true, visit)).unwrap(),
            [21, 22, 21]
        );
        assert_eq!(
            seqnums(|visit| snapshot.visit_field("TAG", |it| it == b"red", visit)).unwrap(),
            [21]
        );
    }
}

#[test]
fn real_files_are_captured_unless_a_crash_cut_them() {
    for set in fixtures::REAL_SETS {
        let Some(directory) = fixtures::real_set(set) else {
            return;
        };
        for path in fixtures::list(directory.path())
            .iter()
            .filter(|it| it.extension().unwrap() == "journal")
        {
            let mut reader = FileReader::open(path).unwrap();
            let step = || {
                reader
                    .next()
                    .unwrap()
                    .then(|| reader.get_seqnum().unwrap().0)
            };
            let expected = Vec::from_iter(std::iter::from_fn(step));
            let snapshot = IndexedSnapshot::open(path, declared());
            if reader.recovery_status().is_some() {
                assert_eq!(snapshot.err().unwrap().kind(), ErrorKind::Corrupt);
                continue;
            }
            let mut snapshot = snapshot.unwrap();
            assert_eq!(
                seqnums(|visit| snapshot.visit_entries(visit)).unwrap(),
                expected
            );
        }
    }
}

#[test]
fn misuse_and_cancellation_are_errors() {
    let path = fixtures::packed(Format::TINY);
    for options in [declared().field(""), declared().value("A=b", "c")] {
        assert_eq!(
            IndexedSnapshot::open(&path, options).err().unwrap().kind(),
            ErrorKind::InvalidInput
        );
    }
    let cancelled = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&cancelled);
    let mut snapshot =
        IndexedSnapshot::open(&path, declared().cancel_when(move || flag.load(Relaxed))).unwrap();
    for error in [
        snapshot.captured_count("PRIORITY", "3").unwrap_err(),
        seqnums(|visit| snapshot.visit_field("INDEX", |_| true, visit)).unwrap_err(),
        seqnums(|visit| snapshot.visit_match("", "3", visit)).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
    let outcome = snapshot.visit_entries(|_| {
        assert!(!cancelled.swap(true, Relaxed));
        Ok::<_, Error>(())
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn capture_refuses_a_header_or_value_that_disagrees_with_the_objects() {
    let healthy = fixtures::image(Format::TINY);
    let (seven, last) = (
        healthy.data("PRIORITY=7"),
        *healthy.objects(Kind::Entry).last().unwrap(),
    );
    let add = |at: usize, more: i64| Damage::Put {
        at,
        value: healthy.get(at).wrapping_add_signed(more),
    };
    let put = |at, value| Damage::Put { at, value };
    let (tail_realtime, tail_monotonic, tail_array, tail_entry) = (192, 200, 256, 264);
    let mut unlinked = healthy.clone();
    damage::unlink_last_posting(&mut unlinked, "PRIORITY=7");
    let damages = [
        add(header::N_ENTRIES, 1),
        add(header::N_ENTRIES, -1),
        put(header::N_ENTRIES, 0),
        add(header::N_OBJECTS, -10),
        put(header::N_OBJECTS, 0),
        add(header::TAIL_OBJECT, 8),
        put(
            header::TAIL_OBJECT,
            healthy.objects(Kind::Entry)[198] as u64,
        ),
        put(
            header::ARENA_SIZE,
            healthy.get(header::TAIL_OBJECT) - healthy.get(header::HEADER_SIZE),
        ),
        add(header::TAIL_SEQNUM, 1),
        add(header::HEAD_SEQNUM, 1),
        add(56, 1),
        add(tail_realtime, 1),
        add(tail_monotonic, 1),
        add(tail_entry, 8),
        add(tail_array, 8),
        add(tail_array, 1 << 32),
        put(header::ENTRY_ARRAY, 0),
        put(104, 0),
        put(112, 0),
        put(120, 0),
        add(seven + 56, 1),
        add(seven + 56, -1),
        add(seven + 64, 8),
        Damage::Zero(seven + 40..seven + 72),
        Damage::loop_array(healthy.main_arrays()[0]),
        Damage::loop_array(healthy.posting_arrays(seven)[0]),
        Damage::zero_object(&healthy, last),
        Damage::Cut(last + 8),
    ];
    let images = damages
        .iter()
        .map(|damage| (format!("{damage:?}"), damage.of(&healthy)));
    for (what, image) in images.chain([("half linked".into(), unlinked)]) {
        let file = Unpacked::new(&image);
        let error = IndexedSnapshot::open(file.path(), declared())
            .err()
            .expect(&what);
        assert_eq!(
            (error.kind(), error.path()),
            (ErrorKind::Corrupt, Some(file.path())),
            "{what}"
        );
    }
}

#[test]
fn damage_gives_an_error_or_the_whole_answer() {
    let (healthy, mut rng) = (fixtures::image(Format::TINY), Rng::with_seed(2));
    let answers = |image: &Image| {
        let mut snapshot = IndexedSnapshot::open(Unpacked::new(image).path(), declared())?;
        let all = seqnums(|visit| snapshot.visit_entries(visit));
        let six = seqnums(|visit| snapshot.visit_match("PRIORITY", "6", visit));
        let any = seqnums(|visit| snapshot.visit_field("PRIORITY", |_| true, visit));
        Ok::<_, Error>([all, six, any].map(|visited| visited.ok().map(|it| it.len())))
    };
    let (whole, mut failed_visits) = (answers(&healthy).unwrap(), 0);
    for _ in 0..300 {
        let damage = Damage::random(&healthy, &mut rng);
        for (answer, whole) in answers(&damage.of(&healthy))
            .into_iter()
            .flatten()
            .zip(whole)
        {
            assert!(answer.is_none() || answer == whole, "{damage:?}");
            failed_visits += usize::from(answer.is_none());
        }
    }
    assert!(failed_visits > 50);
}

#[test]
fn appends_by_journald_stay_invisible() {
    if !(settings::root()
        && process::in_own_process(|test| process::beside_private_journald("", test)))
    {
        return;
    }
    let socket = UnixDatagram::unbound().unwrap();
    let log = |index: u64| {
        let filler = Vec::from_iter((0..20).map(|part| format!("{index}.{part}"))).join(" ");
        let entry = format!(
            "MESSAGE={filler}\nINDEX={index}\nTHIRD={}\nHUNDRED={}\n",
            index % 3,
            index / 100
        );
        socket
            .send_to(entry.as_bytes(), "/run/systemd/journal/socket")
            .unwrap();
    };
    let sync = || process::output(std::process::Command::new("journalctl").arg("--sync"));
    let machine = std::fs::read_to_string("/etc/machine-id").unwrap();
    let path = Path::new("/var/log/journal")
        .join(machine.trim())
        .join("system.journal");
    (0..450).for_each(log);
    sync();
    let options = SnapshotOptions::default()
        .field("HUNDRED")
        .value("THIRD", "0");
    let mut snapshot = IndexedSnapshot::open(&path, options).unwrap();
    let (size, count) = (path.metadata().unwrap().len(), snapshot.entry_count());

    let mut check = |newer: u64| {
        let mut matching = |name, value: u64| {
            seqnums(|visit| snapshot.visit_match(name, value.to_string(), visit))
                .unwrap()
                .len()
        };
        assert_eq!(
            [
                matching("THIRD", 0),
                matching("HUNDRED", 4),
                matching("HUNDRED", 5)
            ],
            [150, 50, 0]
        );
        assert_eq!(
            [
                matching("INDEX", newer % 450),
                matching("INDEX", 450 + newer)
            ],
            [1, 0]
        );
        assert_eq!(
            seqnums(|visit| snapshot.visit_field("HUNDRED", |_| true, visit))
                .unwrap()
                .len(),
            450
        );
        assert_eq!(
            seqnums(|visit| snapshot.visit_entries(visit))
                .unwrap()
                .len() as u64,
            count
        );
        assert_eq!(snapshot.captured_count("THIRD", "0").unwrap(), Some(150));
    };
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (450..25_000).for_each(log));
        (0..)
            .take_while(|_| !writer.is_finished())
            .for_each(&mut check);
    });
    sync();
    (0..24_000).step_by(500).for_each(check);
    assert!(
        path.metadata().unwrap().len() > size,
        "the file must outgrow the mapping"
    );
    assert!(FileReader::open(&path).unwrap().count().unwrap() >= 25_000);
}
