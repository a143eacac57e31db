//! Every strategy against the model.

use std::cell::Cell;
use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use journalkit::explore::{
    Anchor, Control, FieldMode, HistogramQuery, Query, Search, StopReason, Strategy,
};
use journalkit::{DamagePolicy, Direction, Entry, ErrorKind, Reader, ReaderOptions};

use crate::journals::{self, Machine};
use crate::model::{self, Model};
use crate::support::damage::{self, Damage};
use crate::support::export::{EPOCH, Record, SECOND};
use crate::support::fixtures::{self, Unpacked};
use crate::support::image::{Image, State};
use crate::support::writer::Format;

const STRATEGIES: [Strategy; 4] = [
    Strategy::Auto,
    Strategy::Traversal,
    Strategy::Index,
    Strategy::Compare,
];
const FIELDS: [&str; 7] = [
    "PRIORITY",
    "UNIT",
    "TAG",
    "MESSAGE",
    "_TRANSPORT",
    "NOBODY",
    "_SOURCE_REALTIME_TIMESTAMP",
];

/// Large enough for threads, and for files to be cut into pieces.
static LARGE: LazyLock<Vec<(String, Image)>> = LazyLock::new(|| {
    let directory = journals::mixed(0, 4000);
    let load = |path: &Path| {
        (
            path.file_name().unwrap().display().to_string(),
            Image::load(path),
        )
    };
    fixtures::list(directory.path())
        .iter()
        .map(|path| load(path))
        .collect()
});

fn large() -> tempfile::TempDir {
    let directory = journals::directory();
    LARGE
        .iter()
        .for_each(|(name, image)| image.save(&directory.path().join(name)));
    directory
}

fn open(directory: &Path) -> Reader {
    let options = ReaderOptions::default().damage_policy(DamagePolicy::Salvage);
    Reader::open_directory(directory, &options).unwrap()
}

fn random_query(rng: &mut Rng, entries: &[Entry]) -> (Query, &'static str) {
    let time = |rng: &mut Rng| {
        let time = model::row_time(rng.choice(entries).unwrap(), rng.bool()) + rng.u64(..2);
        (rng.u8(..3) == 0).then_some(time)
    };
    let (mut after, mut before) = (time(rng), time(rng));
    if before.is_some() && after > before {
        (after, before) = (before, after);
    }
    let searches = [
        "beta",
        "!debugging|debug",
        "debug|!debugging",
        "A*1/*7|RED",
        "!padding",
        "*",
        "17*00",
        "ing padding padding padding padding padding padding padding padding padding",
    ];
    let search = if rng.u8(..3) == 0 {
        rng.choice(searches).unwrap()
    } else {
        ""
    };
    let mut query = Query {
        after,
        before,
        search: Search::parse(search),
        facets: FIELDS
            .into_iter()
            .filter(|_| rng.u8(..3) == 0)
            .map(String::from)
            .collect(),
        exclude_own_filter: rng.bool(),
        histogram: rng.bool().then(|| HistogramQuery {
            target_buckets: rng.usize(1..2000),
            ..HistogramQuery::of(rng.choice(FIELDS).unwrap())
        }),
        field_mode: if rng.bool() {
            FieldMode::AllValues
        } else {
            FieldMode::FirstValue
        },
        direction: if rng.bool() {
            Direction::Forward
        } else {
            Direction::Backward
        },
        anchor: time(rng).map_or(Anchor::Start, Anchor::Time),
        limit: rng.choice([0, 1, 7, 200]).unwrap(),
        most_ties: rng.choice([0, 2, 1000]).unwrap(),
        stop_when_full: rng.u8(..5) == 0,
        source_time: rng.bool(),
        threads: rng.usize(..4),
        ..Query::default()
    };
    let choices = [
        ("PRIORITY", ["3", "6", "9"]),
        ("UNIT", ["a", "-", ""]),
        ("TAG", ["red", "blue", "x"]),
    ];
    for (field, values) in choices {
        if rng.u8(..4) == 0 {
            let values = values.into_iter().filter(|_| rng.bool()).map(Vec::from);
            query.filters.insert(field.into(), values.collect());
        }
    }
    (query, search)
}

/// Gives how many entries were counted from posting lists, for each strategy.
fn check_random_queries(directory: &Path, seed: u64, queries: usize) -> [u64; 4] {
    let (mut reader, mut rng) = (open(directory), Rng::with_seed(seed));
    let entries = model::entries(&mut reader);
    let mut indexed = [0; 4];
    for _ in 0..queries {
        let (query, search) = random_query(&mut rng, &entries);
        let model = Model::new(&entries, &query, search);
        for (strategy, indexed) in STRATEGIES.into_iter().zip(&mut indexed) {
            let query = Query {
                strategy,
                ..query.clone()
            };
            let found = reader.explore(&query).unwrap();
            model.check(&found, &format!("seed {seed}: {search:?} {query:?}"));
            *indexed += found.statistics.indexed;
        }
    }
    indexed
}

#[test]
fn every_strategy_agrees_with_the_model_on_small_files() {
    for seed in 1..=5 {
        let [_, traversal, index, _] =
            check_random_queries(journals::mixed(seed, 200).path(), seed, 50);
        assert!(traversal == 0 && index > 0);
    }
}

#[test]
fn every_strategy_agrees_with_the_model_on_pieces_and_threads() {
    let [_, traversal, index, _] = check_random_queries(large().path(), 7, 25);
    assert!(traversal == 0 && index > 0);
}

#[test]
fn every_strategy_agrees_with_the_model_on_real_journals() {
    for set in ["armv7-v244", "fedora37-v251-no-rtc", "ubuntu16"] {
        let Some(directory) = fixtures::real_set(set) else {
            return;
        };
        check_random_queries(directory.path(), 3, 4);
    }
}

#[test]
fn posting_lists_are_chosen_for_few_values_and_not_for_many() {
    let directory = journals::directory();
    let machine = Machine {
        number: 2,
        entries: 30_000,
        has_source_times: false,
        clock_steps_back: false,
    };
    let records = machine.records(&mut Rng::with_seed(1));
    machine.write(directory.path(), "", Format::CURRENT, &records);
    let mut reader = open(directory.path());
    let entries = model::entries(&mut reader);
    for (field, is_indexed) in [("UNIT", true), ("MESSAGE", false)] {
        let query = Query {
            facets: vec![field.into()],
            threads: 2,
            ..Query::default()
        };
        let found = reader.explore(&query).unwrap();
        Model::new(&entries, &query, "").check(&found, field);
        assert_eq!(found.statistics.indexed > 0, is_indexed, "{field}");
    }
}

#[test]
fn the_readers_matches_and_window_apply_and_its_position_stays() {
    let directory = journals::mixed(9, 300);
    let mut reader = open(directory.path());
    let (first, last) = reader.get_cutoff_realtime_usec().unwrap().unwrap();
    reader.add_match("PRIORITY=3").unwrap();
    reader.add_disjunction();
    reader.add_match("TAG=red").unwrap();
    reader.set_time_window(first + (last - first) / 3..last - 1);
    let entries = model::entries(&mut reader);
    let position = reader.get_cursor().unwrap();
    let mut rng = Rng::with_seed(9);
    for _ in 0..40 {
        let (query, search) = random_query(&mut rng, &entries);
        Model::new(&entries, &query, search).check(&reader.explore(&query).unwrap(), search);
    }
    assert_eq!(reader.get_cursor().unwrap(), position);
}

#[test]
fn headers_are_trusted_only_on_request() {
    let directory = journals::directory();
    let strayed = |index| Record {
        realtime: EPOCH + 9000 * SECOND,
        ..Record::numbered(index)
    };
    let records = [Record::numbered(0), strayed(1), Record::numbered(2)];
    Format::TINY.write(&directory.path().join("remote.journal"), records);
    for (trust_headers, after, matched) in [(false, 5000, 1), (true, 5000, 0), (true, 100, 1)] {
        let query = Query {
            trust_headers,
            after: Some(EPOCH + after * SECOND),
            ..survey()
        };
        assert_eq!(
            open(directory.path())
                .explore(&query)
                .unwrap()
                .statistics
                .matched,
            matched
        );
    }
}

#[test]
fn many_small_files_are_probed_on_threads_and_copies_count_once() {
    let directory = journals::directory();
    for file in 0..20 {
        let entries = file / 2 * 1000..file / 2 * 1000 + 10 + file % 2;
        Format::TINY.write(
            &directory.path().join(format!("{file}.journal")),
            entries.map(Record::numbered),
        );
    }
    let mut reader = open(directory.path());
    let entries = model::entries(&mut reader);
    assert_eq!(entries.len(), 110);
    for stop_when_full in [false, true] {
        let query = Query {
            stop_when_full,
            trust_headers: true,
            limit: 30,
            ..survey()
        };
        Model::new(&entries, &query, "").check(&reader.explore(&query).unwrap(), "small files");
    }
}

/// Headers and lists of boots decide which files are merged, before any entry is read.
#[test]
fn files_of_one_series_are_merged_if_they_share_a_single_entry() {
    // For each file its series and its entries, and then how many different entries there are.
    for (files, distinct) in [
        (vec![(1, 0..10), (1, 10..20), (1, 20..30)], 30),
        (vec![(1, 0..10), (1, 9..20), (1, 20..30)], 30),
        (vec![(1, 0..30), (1, 5..6), (1, 20..21)], 30),
        (vec![(1, 0..10), (1, 10..20), (2, 19..40)], 40),
        (vec![(1, 0..10), (1, 9..20), (2, 100..110)], 30),
        (vec![(1, 0..10), (2, 100..110), (3, 95..101)], 25),
    ] {
        let directory = journals::directory();
        for (name, (series, indexes)) in files.iter().enumerate() {
            let path = directory.path().join(format!("{name}.journal"));
            let record = |index: u64| {
                Record::new(EPOCH + index, index + 1, 1 + u128::from(index / 100))
                    .with("PRIORITY", "6")
            };
            Format::TINY.write(&path, indexes.clone().map(record));
            Image::edit(&path, |it| it.renumber(*series, indexes.start + 1..));
        }
        let mut reader = open(directory.path());
        let found = reader.explore(&survey()).unwrap();
        assert_eq!(found.statistics.matched, distinct, "{files:?}");
        Model::new(&model::entries(&mut reader), &survey(), "").check(&found, "series");
    }
}

#[test]
fn paging_gives_each_row_once() {
    let directory = journals::mixed(11, 300);
    let mut reader = open(directory.path());
    let entries = model::entries(&mut reader);
    for direction in [Direction::Forward, Direction::Backward] {
        for (stop_when_full, source_time) in [(false, true), (true, true), (true, false)] {
            let whole = Query {
                direction,
                stop_when_full,
                source_time,
                limit: 13,
                ..Query::default()
            };
            let (mut query, mut paged) = (whole.clone(), Vec::new());
            loop {
                let found = reader.explore(&query).unwrap();
                paged.extend(found.rows.iter().map(|row| row.cursor.xor_hash));
                match found.rows.last().filter(|_| found.next_time.is_some()) {
                    Some(last) => query.anchor = last.anchor(),
                    None => break,
                }
            }
            let rows = Model::new(&entries, &whole, "").rows();
            assert_eq!(
                paged,
                Vec::from_iter(rows.iter().map(|row| row.1.cursor.xor_hash))
            );
        }
    }
}

fn survey() -> Query {
    Query {
        facets: ["PRIORITY", "UNIT", "_SYSTEMD_UNIT", "_TRANSPORT"]
            .map(String::from)
            .into(),
        histogram: Some(HistogramQuery::of("PRIORITY")),
        source_time: false,
        threads: 2,
        ..Query::default()
    }
}

/// The explorer must meet the damage by itself, so each strategy gets a reader of its own.
#[track_caller]
fn check_damaged(image: &Image, context: &str) {
    let file = Unpacked::new(image);
    let mut reader = open(file.directory());
    let entries = model::entries(&mut reader);
    let was_salvaged = !reader.recovery_statuses().is_empty();
    let query = survey();
    let model = Model::new(&entries, &query, "");
    for strategy in [Strategy::Traversal, Strategy::Index] {
        let mut reader = open(file.directory());
        let found = reader
            .explore(&Query {
                strategy,
                ..survey()
            })
            .unwrap();
        model.check(&found, &format!("{strategy:?} {context}"));
        assert!(!was_salvaged || !reader.notices().is_empty(), "{context}");
    }
}

#[test]
fn damaged_files_are_salvaged_and_listed() {
    let mut rng = Rng::with_seed(5);
    let small = fixtures::image(Format::TINY);
    for (healthy, rounds) in [(&small, 150), (&LARGE[1].1, 12)] {
        for _ in 0..rounds {
            let damage = Damage::random(healthy, &mut rng);
            check_damaged(&damage.of(healthy), &format!("{damage:?}"));
        }
    }
}

#[test]
fn indexes_that_are_silently_short_are_not_believed() {
    let healthy = fixtures::image(Format::TINY);
    for state in [State::Online, State::Archived] {
        let mut image = healthy.clone();
        damage::unlink_last_posting(&mut image, "PRIORITY=7");
        image.set_state(state);
        check_damaged(&image, "the last entry is half linked");
    }
    let (table, size) = (healthy.offset(120), healthy.offset(128));
    check_damaged(
        &Damage::Zero(table..table + size).of(&healthy),
        "no field is hashed",
    );
}

#[test]
fn too_many_values_make_a_facet_incomplete_but_its_counts_stay_exact() {
    let directory = large();
    let mut reader = open(directory.path());
    let field = "_SOURCE_REALTIME_TIMESTAMP";
    let query = Query {
        facets: vec![field.into()],
        histogram: Some(HistogramQuery::of(field)),
        ..survey()
    };
    let whole = reader.explore(&query).unwrap().facets.remove(0);
    assert!(!whole.is_incomplete());
    let found = reader
        .explore(&Query {
            most_values: 100,
            ..query
        })
        .unwrap();
    let (facet, buckets) = (&found.facets[0], found.histogram.unwrap().buckets);
    assert!(facet.is_incomplete() && facet.counts.len() == 101);
    assert!(
        facet
            .counts
            .iter()
            .all(|(value, count)| whole.counts[value] == *count)
    );
    assert_eq!(
        facet.counts.values().sum::<u64>() + facet.unlisted,
        found.statistics.matched
    );
    assert_eq!(
        buckets.iter().map(|bucket| bucket.unlisted).sum::<u64>(),
        facet.unlisted
    );

    // Entries that the search turns away take up no room.
    let search = Search::parse("2/123");
    let query = Query {
        facets: vec!["MESSAGE".into()],
        search,
        most_values: 11,
        ..Query::default()
    };
    let facet = reader.explore(&query).unwrap().facets.remove(0);
    assert_eq!((facet.counts.len(), facet.unlisted), (11, 0));
}

#[test]
fn sampling_is_labelled_and_leaves_the_total_and_the_page_exact() {
    let directory = large();
    let mut reader = open(directory.path());
    let query = Query {
        source_time: true,
        direction: Direction::Backward,
        ..survey()
    };
    let exact = reader.explore(&query).unwrap();
    let found = reader
        .explore(&Query {
            sampling: Some(1000),
            ..query.clone()
        })
        .unwrap();
    let (matched, unsampled) = (found.statistics.matched, found.statistics.unsampled);
    assert_eq!(
        (matched, &found.rows),
        (exact.statistics.matched, &exact.rows)
    );
    assert!((500..=1100).contains(&(matched - unsampled)) && exact.statistics.unsampled == 0);
    assert_eq!(
        found.facets[0].counts.values().sum::<u64>(),
        matched - unsampled
    );
    let buckets = found.histogram.unwrap().buckets;
    assert_eq!(
        buckets.iter().map(|bucket| bucket.unsampled).sum::<u64>(),
        unsampled
    );

    let filters = [(
        "MESSAGE".into(),
        vec![exact.rows[0].value("MESSAGE").unwrap().into()],
    )]
    .into();
    let rare = reader
        .explore(&Query {
            sampling: Some(1000),
            filters,
            ..query
        })
        .unwrap();
    assert_eq!((rare.statistics.matched, rare.statistics.unsampled), (1, 0));
}

#[test]
fn a_stop_gives_a_consistent_part() {
    let directory = large();
    let mut reader = open(directory.path());
    let all = reader.count().unwrap();
    for strategy in [Strategy::Traversal, Strategy::Index] {
        let polls = Cell::new(0);
        let control = Control::default().stop_when(StopReason::Cancelled, || {
            polls.replace(polls.get() + 1) == 2
        });
        let found = reader
            .explore_with(
                &Query {
                    strategy,
                    threads: 1,
                    ..survey()
                },
                control,
            )
            .unwrap();
        assert_eq!(found.stopped, Some(StopReason::Cancelled));
        assert!((1..all).contains(&found.statistics.matched));
        assert_eq!(
            found.facets[0].counts.values().sum::<u64>(),
            found.statistics.matched
        );
    }
}

#[test]
fn a_slow_query_reports_progress() {
    let directory = large();
    let (mut polls, mut reports) = (0, Vec::new());
    let dawdle = || {
        polls += 1;
        std::thread::sleep(std::time::Duration::from_millis(if polls == 3 {
            260
        } else {
            0
        }));
        false
    };
    let control = Control::default().stop_when(StopReason::Cancelled, dawdle);
    let control = control.on_progress(|progress| reports.push(progress));
    open(directory.path())
        .explore_with(
            &Query {
                threads: 1,
                ..survey()
            },
            control,
        )
        .unwrap();
    assert!(
        reports
            .iter()
            .any(|it| it.examined > 0 && it.fraction > 0.0 && it.fraction < 1.0)
    );
}

#[test]
fn contradictory_queries_are_refused() {
    let facets = |names: &[&str]| Query {
        facets: names.iter().map(|it| it.to_string()).collect(),
        ..survey()
    };
    let reversed = Query {
        after: Some(2),
        before: Some(1),
        ..survey()
    };
    for query in [
        reversed,
        facets(&[""]),
        facets(&["A=b"]),
        facets(&["A", "B", "A"]),
    ] {
        let error = open(&fixtures::sample()).explore(&query).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
}
