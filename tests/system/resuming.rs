//! Resuming from a cursor continues exactly as a straight read does.

use std::collections::HashSet;
use std::path::Path;

use fastrand::Rng;
use tempfile::TempDir;

use crate::scenarios::Scenario;
use crate::support::reader::{Api, Condition, Direction, Seek};
use crate::support::{fixtures, settings};

/// Resumes from every cursor, in both directions, and reads `steps` entries each time.
fn check_every_cursor(directory: &Path, steps: usize, what: &str) -> usize {
    let mut entries = 0;
    for api in Api::OURS {
        let mut reader = api.open(directory);
        for direction in [Direction::Forward, Direction::Backward] {
            reader.seek(&Seek::start_of(direction));
            let straight = reader.walk(direction, |reader| reader.cursor());
            for (position, cursor) in straight.iter().enumerate() {
                reader.seek(&Seek::Cursor(cursor.clone()));
                for offset in 0..steps {
                    let got = reader.step(direction).unwrap().then(|| reader.cursor());
                    let expected = straight.get(position + offset);
                    assert_eq!(
                        got.as_ref(),
                        expected,
                        "{what}, {api:?} {direction:?}: {position} + {offset}"
                    );
                }
            }
            entries = straight.len();
        }
    }
    entries
}

/// Resumes under `payload` from each of the cursors that `stride` picks, if its entry lacks that.
/// Nothing may be lost. Some entries may come again, as with libsystemd.
fn check_unselected_cursors(directory: &Path, payload: &str, stride: usize, what: &str) {
    for (api, direction) in Api::OURS
        .into_iter()
        .zip([Direction::Forward, Direction::Backward])
    {
        let mut reader = api.open(directory);
        reader.seek(&Seek::start_of(direction));
        let straight = reader.walk(direction, |reader| {
            let is_selected = reader.payloads().unwrap().contains(&payload.into());
            (reader.cursor(), is_selected)
        });
        reader.add(&Condition::Is(payload.into()));
        // Which copy of an entry comes, and in what order, may depend on the match.
        let identity = |cursor: &str| cursor[cursor.find("b=").unwrap()..].to_owned();
        for (position, (cursor, is_selected)) in straight.iter().enumerate().step_by(stride) {
            if *is_selected {
                continue;
            }
            reader.seek(&Seek::Cursor(cursor.clone()));
            let got = reader.walk(direction, |reader| identity(&reader.cursor()));
            let got = HashSet::<_>::from_iter(got);
            let is_lost = |(cursor, is_selected): &&(String, bool)| {
                *is_selected && !got.contains(&identity(cursor))
            };
            let lost = straight[position..].iter().filter(is_lost).count();
            assert_eq!(lost, 0, "{what}, {api:?} from {position}");
        }
    }
}

#[test]
fn on_a_machine_without_a_clock() {
    let Some(directory) = fixtures::real_set("fedora37-v251-no-rtc") else {
        return;
    };
    assert_eq!(check_every_cursor(directory.path(), 4, "no clock"), 10_757);
    check_unselected_cursors(directory.path(), "PRIORITY=6", 100, "no clock");
}

#[test]
fn on_a_machine_with_overlapping_series() {
    let Some(directory) = fixtures::real_set("armv7-v244") else {
        return;
    };
    assert_eq!(check_every_cursor(directory.path(), 4, "armv7"), 2202);
}

#[test]
fn on_generated_sets() {
    for seed in 0..settings::seeds(20) {
        let (mut rng, directory) = (Rng::with_seed(seed), TempDir::new().unwrap());
        let scenario = Scenario::random(&mut rng);
        if scenario.may_repeat_entries() {
            continue;
        }
        scenario.write(&mut rng, directory.path());
        let what = format!("seed {seed}, {scenario:?}");
        check_every_cursor(directory.path(), 30, &what);
        check_unselected_cursors(directory.path(), "PRIORITY=6", 3, &what);
    }
}
