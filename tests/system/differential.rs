//! Seeded random sequences of calls give the same results on our library and on libsystemd 262.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use tempfile::TempDir;

use crate::scenarios::{Clock, Scenario};
use crate::support::export::split;
use crate::support::library::{Journal, Library, OURS, STOCK};
use crate::support::{fixtures, settings};

/// An entry as stock reads it. The calls take their arguments from these.
#[derive(PartialEq)]
struct Known {
    cursor: String,
    realtime: u64,
    monotonic: (u64, u128),
    payloads: Vec<Vec<u8>>,
}

#[derive(Debug)]
enum Call {
    Plain(&'static str),
    Void(&'static str),
    Number(&'static str, u64),
    Text(&'static str, String),
    Enumerate(&'static str, usize),
    Match(Vec<u8>),
    SeekMonotonic(u128, u64),
    GetData(String),
    Fields(usize),
    Cutoffs(Option<u128>),
    Metadata,
}

impl Call {
    fn random(rng: &mut Rng, entries: &[Known]) -> Self {
        let entry = &entries[rng.usize(..entries.len())];
        // A crash can leave an entry with no fields.
        let payload = rng
            .choice(&entry.payloads)
            .map_or(&b"MESSAGE=absent"[..], Vec::as_slice);
        let name = match rng.u8(..12) {
            0 => "ABSENT".into(),
            1 => "not valid".into(),
            _ => String::from_utf8_lossy(split(payload).0).into_owned(),
        };
        let slip = [0, 0, 1, -1, 1_500_000, -40_000_000, 900_000_000][rng.usize(..7)];
        let (monotonic, boot) = entry.monotonic;
        let boot = if rng.u8(..10) == 0 { 1 } else { boot };
        let pick = |rng: &mut Rng, names: &[&'static str]| names[rng.usize(..names.len())];
        match rng.u8(..100) {
            0..25 => Self::Plain("next"),
            25..42 => Self::Plain("previous"),
            42..48 => Self::Number(
                pick(rng, &["next_skip", "previous_skip"]),
                [0, 1, 2, 7, 60, 400][rng.usize(..6)],
            ),
            48..50 => Self::Number("step_one", rng.u64(..2)),
            50..54 => Self::Plain(pick(rng, &["seek_head", "seek_tail"])),
            54..58 => Self::Number(
                "seek_realtime_usec",
                entry.realtime.saturating_add_signed(slip),
            ),
            58..61 => Self::SeekMonotonic(boot, monotonic.saturating_add_signed(slip)),
            61..64 => Self::Text("seek_cursor", entry.cursor.clone()),
            64..66 => Self::Text("seek_cursor", partial(rng, &entry.cursor)),
            66..68 => Self::Text("test_cursor", partial(rng, &entry.cursor)),
            68..73 => Self::Match(payload.to_vec()),
            73 => Self::Match(format!("{name}=absent").into()),
            74..77 => Self::Plain(pick(
                rng,
                &["add_disjunction", "add_disjunction", "add_conjunction"],
            )),
            77..82 => Self::Void("flush_matches"),
            82..86 => Self::GetData(name),
            86..90 => Self::Enumerate(
                pick(rng, &["enumerate_data", "enumerate_available_data"]),
                rng.usize(1..40),
            ),
            90..92 => Self::Void(pick(
                rng,
                &["restart_data", "restart_unique", "restart_fields"],
            )),
            92 => Self::Text("query_unique", name),
            93..95 => Self::Enumerate(
                pick(rng, &["enumerate_unique", "enumerate_available_unique"]),
                rng.usize(1..20),
            ),
            95 => Self::Fields(rng.usize(1..20)),
            96 => Self::Cutoffs(rng.bool().then_some(boot)),
            _ => Self::Metadata,
        }
    }

    /// Everything that the call returns, and the entry that it leaves current.
    fn on(&self, journal: &mut Journal) -> String {
        let text = |bytes: Vec<u8>| bytes.escape_ascii().to_string();
        let result = match self {
            Self::Plain(name) => format!("{:?}", journal.call(name)),
            Self::Void(name) => format!("{:?}", journal.run(name)),
            Self::Number(name, number) => format!("{:?}", journal.with_number(name, *number)),
            Self::Text(name, text) => format!("{:?}", journal.with_text(name, text)),
            Self::Match(payload) => format!("{:?}", journal.with_bytes("add_match", payload)),
            Self::SeekMonotonic(boot, usec) => {
                format!("{:?}", journal.seek_monotonic(*boot, *usec))
            }
            Self::GetData(name) => format!("{:?}", journal.get_data(name).map(text)),
            Self::Cutoffs(boot) => format!("{:?}", journal.cutoffs(*boot)),
            Self::Enumerate(name, count) => {
                let items = (0..*count).map(|_| journal.enumerate(name).map(|item| item.map(text)));
                format!("{:?}", items.collect::<Vec<_>>())
            }
            Self::Fields(count) => {
                format!(
                    "{:?}",
                    (0..*count)
                        .map(|_| journal.enumerate_fields())
                        .collect::<Vec<_>>()
                )
            }
            Self::Metadata => format!(
                "{:?} {:?} {:?}",
                journal.number("get_realtime_usec"),
                journal.number_and_id("get_monotonic_usec"),
                journal.number_and_id("get_seqnum"),
            ),
        };
        format!("{result} at {:?}", journal.text("get_cursor"))
    }
}

/// Some of a cursor's items.
fn partial(rng: &mut Rng, cursor: &str) -> String {
    let items: Vec<_> = cursor.split(';').filter(|_| rng.u8(..3) > 0).collect();
    items.join(";")
}

fn read(library: &'static Library, files: &[PathBuf], step: &str) -> Vec<Known> {
    let mut journal = library.open_files(files).unwrap();
    if step == "previous" {
        journal.call("seek_tail").unwrap();
    }
    let entries = std::iter::from_fn(|| {
        (journal.call(step).unwrap() > 0).then(|| Known {
            cursor: journal.text("get_cursor").unwrap(),
            realtime: journal.number("get_realtime_usec").unwrap(),
            monotonic: journal.number_and_id("get_monotonic_usec").unwrap(),
            payloads: journal.collect("enumerate_data").unwrap(),
        })
    });
    entries.collect()
}

/// What tells entries apart, whichever copy they come from: the cursor without its series.
fn identities(entries: &[Known]) -> Vec<&str> {
    entries
        .iter()
        .map(|entry| &entry.cursor[entry.cursor.find("b=").unwrap()..])
        .collect()
}

/// The sorted identities that a reader must give. Copies count once, but within one series the
/// same content under another sequence number is another entry.
fn once_each(entries: &[Known]) -> Vec<&str> {
    let mut seqnums = BTreeMap::<&str, BTreeMap<&str, BTreeSet<&str>>>::new();
    for (entry, identity) in entries.iter().zip(identities(entries)) {
        let (series, rest) = entry.cursor.split_once(';').unwrap();
        seqnums
            .entry(identity)
            .or_default()
            .entry(series)
            .or_default()
            .insert(rest);
    }
    let repeated = seqnums.into_iter().flat_map(|(identity, by_series)| {
        std::iter::repeat_n(
            identity,
            by_series.values().map(BTreeSet::len).max().unwrap(),
        )
    });
    repeated.collect()
}

fn mirrored(library: &'static Library, files: &[PathBuf]) -> Vec<Known> {
    read(library, files, "previous").into_iter().rev().collect()
}

/// What holds for a set. Each exception is in `docs/compatibility.md`.
#[derive(Clone, Copy)]
struct Promises {
    /// An entry that is in two files comes once.
    once: bool,
    /// Where stock has no one order, ours mirrors itself backwards.
    mirror: bool,
    /// Stock continues as the straight read does after a cursor whose entry is not selected.
    unselected_cursors: bool,
    same_result: fn(&Call) -> bool,
}

const EVERYTHING: Promises = Promises {
    once: true,
    mirror: true,
    unselected_cursors: true,
    same_result: |_| true,
};

/// Compares the two libraries on the files in `directory`. False if stock has no one order for
/// them, so that no calls could be compared.
fn compare(directory: &Path, rng: &mut Rng, promises: Promises, what: &str) -> bool {
    let mut files = fixtures::list(directory);
    rng.shuffle(&mut files);
    let other_way: Vec<_> = files.iter().rev().cloned().collect();
    let each_file: Vec<_> = files
        .chunks(1)
        .flat_map(|file| read(&STOCK, file, "next"))
        .collect();
    let all = once_each(&each_file);

    let [ours, stock] =
        [&*OURS, &*STOCK].map(|library| [read(library, &files, "next"), mirrored(library, &files)]);
    for entries in &ours {
        let mut sorted = identities(entries);
        sorted.sort_unstable();
        if !promises.once {
            sorted.dedup();
        }
        assert!(
            sorted == all,
            "{what}: {} entries, not {}",
            sorted.len(),
            all.len()
        );
    }
    let reordered = [
        read(&STOCK, &other_way, "next"),
        mirrored(&STOCK, &other_way),
    ];
    let is_sound = |(one, other): (&Vec<Known>, &Vec<Known>)| {
        one.len() == all.len() && identities(one) == identities(other)
    };
    if !stock.iter().zip(&reordered).all(is_sound) {
        assert!(
            !promises.mirror || identities(&ours[0]) == identities(&ours[1]),
            "{what}: no mirror"
        );
        return false;
    }
    // A copy that ties with its original can close a circle, which two orders of files may not show.
    if !promises.once && ours != stock {
        return false;
    }
    assert!(ours == stock, "{what}: the straight reads differ");
    let [stock, backwards] = stock;
    if stock != backwards {
        return false;
    }
    for round in 0..30 {
        let suits_round = |call: &Call| match call {
            _ if promises.unselected_cursors => true,
            Call::Match(_) => round % 2 == 0,
            Call::Text("seek_cursor", _) => round % 2 == 1,
            _ => true,
        };
        let calls = std::iter::repeat_with(|| Call::random(rng, &stock)).filter(suits_round);
        compare_calls(
            &files,
            calls.filter(promises.same_result).take(60).collect(),
            what,
        );
    }
    true
}

/// The transcript up to the first call on which the libraries differ, if there is one.
fn first_difference(files: &[PathBuf], calls: &[Call]) -> Option<String> {
    let (mut ours, mut stock) = (
        OURS.open_files(files).unwrap(),
        STOCK.open_files(files).unwrap(),
    );
    let mut transcript = String::new();
    for call in calls {
        let (got, expected) = (call.on(&mut ours), call.on(&mut stock));
        transcript += &match call {
            Call::Match(payload) => format!("Match({})\n", payload.escape_ascii()),
            call => format!("{call:x?}\n"),
        };
        if got != expected {
            return Some(format!("{transcript}  ours:  {got}\n  stock: {expected}"));
        }
        transcript += &format!("  {expected:.200}\n");
    }
    None
}

fn compare_calls(files: &[PathBuf], mut calls: Vec<Call>, what: &str) {
    let Some(mut shortest) = first_difference(files, &calls) else {
        return;
    };
    // Leaves out each call that the difference does not need.
    for index in (0..calls.len()).rev() {
        let call = calls.remove(index);
        match first_difference(files, &calls) {
            Some(transcript) => shortest = transcript,
            None => calls.insert(index, call),
        }
    }
    let names: Vec<_> = files.iter().filter_map(|file| file.file_name()).collect();
    panic!("{what}\n{names:?}\n{shortest}");
}

#[test]
fn generated_sets() {
    let seeds = settings::seeds(40);
    let mut ordered = 0;
    for seed in 0..seeds {
        let (mut rng, directory) = (Rng::with_seed(seed), TempDir::new().unwrap());
        let scenario = Scenario::random(&mut rng);
        scenario.write(&mut rng, directory.path());
        let promises = Promises {
            once: !scenario.may_repeat_entries(),
            mirror: scenario.clock == Clock::Steady,
            unselected_cursors: scenario.clock == Clock::Steady,
            same_result: match scenario.clock {
                // What a binary search finds in unsorted times depends on where it probes.
                Clock::StepsAnywhere => |call| {
                    !matches!(
                        call,
                        Call::Number("seek_realtime_usec", _) | Call::Text("seek_cursor", _)
                    )
                },
                _ => |_| true,
            },
        };
        let what = format!("seed {seed}, {scenario:?}");
        ordered += u64::from(compare(directory.path(), &mut rng, promises, &what));
    }
    assert!(
        ordered * 2 > seeds,
        "calls were compared on only {ordered} sets"
    );
}

#[test]
fn real_sets() {
    for name in fixtures::REAL_SETS {
        let Some(directory) = fixtures::real_set(name) else {
            return;
        };
        let same_result: fn(&Call) -> bool = match name {
            // Some last entries are missing from their boot's list, which sends stock's monotonic
            // seek back to the start of the boot if there is a match. After some cursors stock strays
            // from the straight read, as below.
            "armv7-v244" => {
                |call| !matches!(call, Call::SeekMonotonic(..) | Call::Text("seek_cursor", _))
            }
            // Three files end in zeros. Stock drops them under a match, and cannot list their
            // names and values. After a cursor it strays from the straight read, which `resuming` holds us to.
            "fedora37-v251-no-rtc" => |call| {
                !matches!(
                    call,
                    Call::Match(_)
                        | Call::Fields(_)
                        | Call::Text("query_unique" | "seek_cursor", _)
                )
            },
            _ => |_| true,
        };
        for seed in 0..settings::seeds(40).div_ceil(40) {
            let ordered = compare(
                directory.path(),
                &mut Rng::with_seed(seed),
                Promises {
                    same_result,
                    ..EVERYTHING
                },
                name,
            );
            assert!(ordered, "{name}: no calls were compared");
        }
    }
}
