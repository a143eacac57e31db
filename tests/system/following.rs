//! A follower gets everything that is written, once and in order.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tempfile::TempDir;

use crate::support::export::{Record, SECOND};
use crate::support::image::{Image, Kind, State, header};
use crate::support::library::{APPEND, INVALIDATE, NOP, OURS, STOCK};
use crate::support::reader::{Api, Condition, Direction, Reader, Seek};
use crate::support::writer::Format;
use crate::support::{damage, process, settings};

const MACHINE_DIRECTORY: &str = "0123456789abcdef0123456789abcdef";

/// A directory that stock's writer appends to when it is told to.
struct Site(TempDir);

impl Site {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn append(&self, name: &str, indexes: Range<u64>) {
        Format::SMALL.write(&self.path(name), indexes.map(Record::numbered));
    }

    /// Entries of another machine, whose clock is 1,000 seconds behind.
    fn append_lagging(&self, name: &str, indexes: Range<u64>) {
        let lagging = |index: u64| {
            let own = Record::numbered(index % 1000);
            Record::new(own.realtime - 1000 * SECOND, own.monotonic, 7)
                .with("INDEX", index.to_string())
        };
        Format::SMALL.write(&self.path(name), indexes.map(lagging));
    }

    /// Puts a whole file in place at once, in the series 1 with the sequence numbers `index + 1`.
    fn deliver(&self, name: &str, indexes: Range<u64>, state: State) {
        let staged = self.path("staging/new.journal");
        Format::SMALL.write(&staged, indexes.clone().map(Record::numbered));
        Image::edit(&staged, |image| {
            image.renumber(1, indexes.start + 1..);
            image.set_state(state);
        });
        fs::rename(staged, self.path(name)).unwrap();
    }

    fn follow(&self, api: Api) -> Box<dyn Reader> {
        let mut reader = api.open(self.0.path());
        reader.wait(Duration::ZERO);
        reader
    }
}

fn on_each_api(test: impl Fn(Api, Site)) {
    for api in Api::OURS {
        println!("{api:?}");
        let site = Site(TempDir::new().unwrap());
        fs::create_dir(site.path("staging")).unwrap();
        test(api, site);
    }
}

/// The indexes of what is new, after the changes so far have been taken in.
fn news(reader: &mut Box<dyn Reader>) -> Vec<u64> {
    reader.wait(Duration::ZERO);
    reader.walk(Direction::Forward, |reader| reader.index().unwrap())
}

fn all(indexes: Range<u64>) -> Vec<u64> {
    indexes.collect()
}

#[test]
fn after_seek_tail_next_delivers_what_is_appended() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..5);
        let mut reader = site.follow(api);
        reader.seek(&Seek::Tail);
        assert_eq!(news(&mut reader), [0; 0]);
        site.append("a.journal", 5..1005);
        assert_eq!(news(&mut reader), all(5..1005));
    });
}

#[test]
fn an_empty_journal_delivers_from_a_directory_that_appears_later() {
    on_each_api(|api, site| {
        let mut reader = site.follow(api);
        reader.seek(&Seek::Tail);
        assert_eq!(reader.step(Direction::Backward), Ok(false));
        assert_eq!(news(&mut reader), [0; 0]);
        site.append(&format!("{MACHINE_DIRECTORY}/system.journal"), 0..5);
        assert_eq!(news(&mut reader), all(0..5));
        site.append(&format!("{MACHINE_DIRECTORY}/system.journal"), 5..9);
        assert_eq!(reader.wait(Duration::ZERO), APPEND);
        assert_eq!(news(&mut reader), all(5..9));
    });
}

#[test]
fn a_lagging_machine_is_delivered_once() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..5);
        site.append_lagging("b.journal", 1000..1002);
        let mut reader = site.follow(api);
        assert_eq!(news(&mut reader), [1000, 1001, 0, 1, 2, 3, 4]);
        site.append_lagging("b.journal", 1002..1012);
        assert_eq!(news(&mut reader), all(1002..1012));
        site.append("a.journal", 5..7);
        site.append_lagging("new.journal", 1012..1014);
        assert_eq!(news(&mut reader), [1012, 1013, 5, 6]);
        assert_eq!(news(&mut reader), [0; 0]);
    });
}

/// Some shippers seek to their cursor after every wake-up.
#[test]
fn a_follower_that_seeks_to_its_own_cursor_loses_and_repeats_nothing() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..5);
        let mut reader = site.follow(api);
        assert_eq!(news(&mut reader), all(0..5));
        for (last, lagging) in [(4, 1000..1003), (1002, 1003..1005)] {
            let cursor = reader.cursor();
            site.append_lagging("b.journal", lagging.clone());
            reader.seek(&Seek::Cursor(cursor));
            assert_eq!(news(&mut reader), [vec![last], all(lagging)].concat());
        }
    });
}

#[test]
fn a_damaged_file_is_followed_as_it_grows() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..50);
        Image::edit(&site.path("a.journal"), |image| {
            image.zero(image.extent(image.objects(Kind::Entry)[20]));
        });
        let mut reader = site.follow(api);
        assert_eq!(news(&mut reader), [all(0..20), all(21..50)].concat());
        for appended in [50..51, 51..400, 400..402] {
            site.append("a.journal", appended.clone());
            assert_eq!(news(&mut reader), all(appended));
        }
    });
}

/// One boot's clock goes back between two files, and another machine's entry lies in between.
#[test]
fn another_machines_clock_does_not_reorder_one_boots_new_entries() {
    let entry = |index: u64, seconds: u64, boot| {
        let realtime = Record::numbered(seconds).realtime;
        Record::new(realtime, (index + 1) * SECOND, boot)
            .with("INDEX", index.to_string())
            .with("_MACHINE_ID", format!("{boot:032x}"))
    };
    let names = ["a.journal", "b.journal", "c.journal"];
    for first in 0..names.len() {
        on_each_api(|api, site| {
            let mut reader = site.follow(api);
            let mut files = [(10, 30, 1), (20, 20, 2), (11, 10, 1)];
            files.rotate_left(first);
            for ((early, name), (_, _, boot)) in (0..).zip(names).zip(files) {
                Format::SMALL.write(&site.path(name), [entry(early, early, boot)]);
                assert_eq!(news(&mut reader), [early]);
            }
            for (name, (index, seconds, boot)) in names.into_iter().zip(files) {
                Format::SMALL.write(&site.path(name), [entry(index, seconds, boot)]);
            }
            let mut seen = news(&mut reader);
            seen.retain(|&index| index != 20);
            assert_eq!(seen, [10, 11]);
        });
    }
}

/// The way that libsystemd's manual gives to start following.
#[test]
fn a_step_back_from_the_tail_has_reached_the_end() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..5);
        site.append_lagging("b.journal", 1000..1002);
        let mut reader = site.follow(api);
        reader.seek(&Seek::Tail);
        assert_eq!(reader.step(Direction::Backward), Ok(true));
        site.append_lagging("b.journal", 1002..1004);
        site.append_lagging("new.journal", 1004..1005);
        site.append("a.journal", 5..6);
        assert_eq!(news(&mut reader), [1002, 1003, 1004, 5]);
    });
}

#[test]
fn a_file_that_is_replaced_after_seek_tail_repeats_nothing() {
    on_each_api(|api, site| {
        site.append("staging/a.journal", 0..5);
        fs::copy(site.path("staging/a.journal"), site.path("a.journal")).unwrap();
        let mut reader = site.follow(api);
        reader.seek(&Seek::Tail);
        site.append("staging/a.journal", 5..7);
        fs::rename(site.path("staging/a.journal"), site.path("a.journal")).unwrap();
        assert_eq!(news(&mut reader), [5, 6]);
    });
}

/// `cp` and `scp` empty the file first.
#[test]
fn a_file_that_is_copied_over_in_place_repeats_nothing() {
    on_each_api(|api, site| {
        let copy = || fs::copy(site.path("staging/a.journal"), site.path("a.journal")).unwrap();
        site.append("staging/a.journal", 0..5);
        copy();
        let mut reader = site.follow(api);
        assert_eq!(news(&mut reader), all(0..5));
        site.append("staging/a.journal", 5..7);
        fs::write(site.path("a.journal"), "").unwrap();
        assert_eq!(news(&mut reader), [0; 0]);
        copy();
        assert_eq!(news(&mut reader), [5, 6]);
    });
}

#[test]
fn reading_backwards_does_not_turn_to_what_is_appended() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..16);
        site.append("b.journal", 16..18);
        let mut reader = site.follow(api);
        reader.add(&Condition::Is("PRIORITY=6".into()));
        reader.seek(&Seek::Tail);
        assert_eq!(reader.step(Direction::Backward), Ok(true));
        site.append("b.journal", 18..24);
        reader.wait(Duration::ZERO);
        assert_eq!(reader.walk(Direction::Backward, |r| r.index()), [Some(6)]);
        assert_eq!(news(&mut reader), [14, 22]);
    });
}

#[test]
fn a_seek_holds_for_files_that_come_after_a_checkpoint_is_taken() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..5);
        let mut reader = site.follow(api);
        reader.seek(&Seek::Realtime(Record::numbered(8).realtime));
        reader.checkpoint();
        site.append("b.journal", 5..10);
        assert_eq!(news(&mut reader), [8, 9]);
    });
}

/// Machines that were cloned from one image go on writing to files with one ID.
#[test]
fn a_checkpoint_tells_apart_files_that_were_one() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..3);
        fs::copy(site.path("a.journal"), site.path("b.journal")).unwrap();
        site.append("a.journal", 3..20);
        site.append("b.journal", 20..21);
        let mut reader = site.follow(api);
        assert_eq!(news(&mut reader).len(), 21);
        let checkpoint = reader.checkpoint();
        site.append("b.journal", 21..23);
        let mut reader = site.follow(api);
        reader.resume(&checkpoint).unwrap();
        assert_eq!(news(&mut reader), [21, 22]);
    });
}

#[test]
fn a_value_that_was_absent_matches_once_it_is_written() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..5);
        let mut reader = site.follow(api);
        reader.add(&Condition::Is("PRIORITY=6".into()));
        assert_eq!(news(&mut reader), [0; 0]);
        site.append("a.journal", 5..20);
        assert_eq!(news(&mut reader), [6, 14]);
    });
}

#[test]
fn extended_matches_see_appended_entries() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..5);
        let mut reader = site.follow(api);
        reader.add(&Condition::Glob("INDEX=1?".into()));
        reader.add(&Condition::IsNot("PRIORITY=6".into()));
        assert_eq!(news(&mut reader), [0; 0]);
        site.append("a.journal", 5..25);
        assert_eq!(news(&mut reader), [10, 11, 12, 13, 15, 16, 17, 18, 19]);
    });
}

/// The writer counts an entry before it adds it to its values' lists.
#[test]
fn an_entry_caught_half_linked_still_matches() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..31);
        let path = site.path("a.journal");
        let mut linked = Image::load(&path);
        linked.set_state(State::Online);
        let mut half_linked = linked.clone();
        damage::unlink_last_posting(&mut half_linked, "PRIORITY=6");
        half_linked.save(&path);

        let mut reader = site.follow(api);
        reader.add(&Condition::Is("PRIORITY=6".into()));
        let mut got = news(&mut reader);
        linked.save(&path);
        got.extend(news(&mut reader));
        assert_eq!(got, [6, 14, 22, 30]);
        assert!(reader.notices().is_empty());
    });
}

#[test]
fn an_entry_left_half_linked_does_not_pass_a_negation() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..31);
        Image::edit(&site.path("a.journal"), |image| {
            damage::unlink_last_posting(image, "PRIORITY=6");
            image.set_state(State::Archived);
        });
        let mut reader = site.follow(api);
        reader.add(&Condition::IsNot("PRIORITY=6".into()));
        assert_eq!(
            news(&mut reader),
            Vec::from_iter((0..31).filter(|index| index % 8 != 6))
        );
    });
}

#[test]
fn an_entry_is_not_delivered_before_it_is_counted() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..10);
        let path = site.path("a.journal");
        Image::edit(&path, |image| {
            image.set_state(State::Online);
            image.put(header::N_ENTRIES, 9);
        });
        let mut reader = site.follow(api);
        assert_eq!(news(&mut reader), all(0..9));
        Image::edit(&path, |image| image.put(header::N_ENTRIES, 10));
        assert_eq!(news(&mut reader), [9]);
    });
}

#[test]
fn renamed_files_are_not_delivered_twice() {
    for directory in [".", MACHINE_DIRECTORY] {
        on_each_api(|api, site| {
            let name = |name| format!("{directory}/{name}.journal");
            site.append(&name("system"), 0..5);
            let mut reader = site.follow(api);
            assert_eq!(news(&mut reader), all(0..5));
            site.append(&name("system"), 5..8);
            fs::rename(site.path(&name("system")), site.path(&name("system@1"))).unwrap();
            site.append(&name("system"), 8..10);
            assert_eq!(news(&mut reader), all(5..10));
            fs::rename(site.path(&name("system@1")), site.path(&name("system@2"))).unwrap();
            assert_eq!(news(&mut reader), [0; 0]);
        });
    }
}

/// A flush copies entries into another series, then deletes the file they came from.
#[test]
fn flushed_copies_are_not_delivered_twice() {
    for looks_between in [false, true] {
        on_each_api(|api, site| {
            site.append("run.journal", 0..5);
            let mut reader = site.follow(api);
            assert_eq!(news(&mut reader), all(0..5));
            site.append("run.journal", 5..7);
            site.append("var.journal", 0..3);
            let mut got = if looks_between {
                news(&mut reader)
            } else {
                Vec::new()
            };
            site.append("var.journal", 3..9);
            fs::remove_file(site.path("run.journal")).unwrap();
            got.extend(news(&mut reader));
            assert_eq!(got, all(5..9));
            assert!(reader.notices().is_empty());
        });
    }
}

#[test]
fn a_checkpoint_resumes_with_no_loss_and_no_repeat() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..5);
        site.append_lagging("b.journal", 1000..1002);
        let mut reader = site.follow(api);
        assert_eq!(news(&mut reader).len(), 7);
        let mut checkpoint = reader.checkpoint();

        site.append_lagging("b.journal", 1002..1005);
        site.append("a.journal", 5..7);
        fs::rename(site.path("a.journal"), site.path("a@1.journal")).unwrap();
        site.append("a.journal", 7..9);
        site.append_lagging("c.journal", 1005..1007);
        // Restarted after every entry. The newline is what a state file adds.
        let mut got = Vec::new();
        for _ in 0..20 {
            reader = site.follow(api);
            reader.resume(&format!("{checkpoint}\n")).unwrap();
            if reader.step(Direction::Forward).unwrap() {
                got.push(reader.index().unwrap());
            }
            checkpoint = reader.checkpoint();
        }
        assert_eq!(got, [1002, 1003, 1004, 1005, 1006, 5, 6, 7, 8]);
        assert!(reader.resume("nonsense").is_err());
    });
}

#[test]
fn invalidate_means_that_files_came_or_went() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..5);
        let mut reader = api.open(site.0.path());
        let mut change = || reader.wait(Duration::ZERO);
        assert_eq!([change(), change()], [INVALIDATE, NOP]);
        site.append("a.journal", 5..6);
        assert_eq!([change(), change()], [APPEND, NOP]);
        fs::write(site.path("notes.txt"), "unrelated").unwrap();
        fs::write(site.path("garbage.journal"), "garbage").unwrap();
        process::output(Command::new("chmod").arg("600").arg(site.path("a.journal")));
        assert_ne!(change(), INVALIDATE);
        site.append("b.journal", 6..7);
        assert_eq!([change(), change()], [INVALIDATE, NOP]);
        fs::remove_file(site.path("a.journal")).unwrap();
        assert_eq!([change(), change()], [INVALIDATE, NOP]);
    });
}

#[test]
fn deleted_files_are_released_and_what_was_missed_is_reported() {
    on_each_api(|api, site| {
        site.deliver("1.journal", 0..10, State::Archived);
        site.deliver("2.journal", 10..30, State::Archived);
        site.deliver("3.journal", 30..40, State::Online);
        let mut reader = site.follow(api);
        (0..10).for_each(|_| assert_eq!(reader.step(Direction::Forward), Ok(true)));
        for name in ["1.journal", "2.journal"] {
            // As a vacuum does it.
            let file = fs::File::options()
                .write(true)
                .open(site.path(name))
                .unwrap();
            fs::remove_file(site.path(name)).unwrap();
            file.set_len(0).unwrap();
        }
        assert_eq!(news(&mut reader), all(30..40));
        assert_eq!(reader.entries_in_gaps(), 20);
        let mappings = fs::read_to_string("/proc/self/maps").unwrap();
        let ours = mappings
            .lines()
            .filter(|line| line.contains(site.0.path().to_str().unwrap()));
        assert_eq!(ours.filter(|line| line.ends_with("(deleted)")).count(), 0);
    });
}

#[test]
fn entries_vacuumed_while_a_shipper_was_down_are_reported() {
    on_each_api(|api, site| {
        site.deliver("1.journal", 0..10, State::Archived);
        let mut reader = site.follow(api);
        assert_eq!(news(&mut reader), all(0..10));
        let checkpoint = reader.checkpoint();
        fs::remove_file(site.path("1.journal")).unwrap();
        site.deliver("3.journal", 30..40, State::Online);

        let mut reader = site.follow(api);
        reader.resume(&checkpoint).unwrap();
        assert_eq!(news(&mut reader), all(30..40));
        assert_eq!(reader.entries_in_gaps(), 20);
    });
}

#[test]
fn usage_is_stocks_after_each_wait() {
    let site = Site(TempDir::new().unwrap());
    site.append("a.journal", 0..5);
    let mut journals =
        [&*OURS, &*STOCK].map(|library| library.open_directory(site.0.path()).unwrap());
    let mut usage = || {
        let [ours, stock] = journals.each_mut().map(|journal| {
            journal.with_number("wait", 0).unwrap();
            journal.number("get_usage").unwrap()
        });
        assert_eq!(ours, stock);
        ours
    };
    let before = usage();
    site.append("b.journal", 5..10);
    assert!(usage() > before);
}

#[test]
fn an_idle_follower_sleeps() {
    on_each_api(|api, site| {
        site.append("a.journal", 0..5);
        let mut reader = site.follow(api);
        assert_eq!(news(&mut reader), all(0..5));
        let sleeps = || {
            let status = fs::read_to_string("/proc/thread-self/status").unwrap();
            let line = status
                .lines()
                .find(|line| line.starts_with("voluntary_ctxt"))
                .unwrap();
            line.split_whitespace()
                .last()
                .unwrap()
                .parse::<u64>()
                .unwrap()
        };
        let (before, start, timeout) = (sleeps(), Instant::now(), Duration::from_millis(300));
        assert_eq!(reader.wait(timeout), NOP);
        assert!(start.elapsed() >= timeout);
        // A loop that spins never sleeps, and one that polls sleeps often.
        assert!((1..20).contains(&(sleeps() - before)));
    });
}

/// Three machines with clocks far apart append and rotate at random. The follower reads a few
/// entries at a time and restarts from checkpoints, and files that it has finished are deleted.
#[test]
fn random_appends_rotations_and_restarts() {
    for seed in 0..settings::seeds(12) {
        on_each_api(|api, site| {
            let mut rng = Rng::with_seed(seed);
            let is_filtered = rng.bool();
            let is_wanted = |index: &u64| !is_filtered || index % 8 == 6;
            let start = || {
                let mut reader = site.follow(api);
                if is_filtered {
                    reader.add(&Condition::Is("PRIORITY=6".into()));
                }
                reader
            };
            let mut reader = start();
            assert_eq!(news(&mut reader), [0; 0]);
            let (mut written, mut got, mut archives) = (0, Vec::new(), Vec::new());
            for turn in 0..40 {
                let machine = rng.u64(..3);
                let live = site.path(&format!("{machine}.journal"));
                match rng.u8(..10) {
                    0..4 => {
                        let indexes = written..written + rng.u64(1..20);
                        written = indexes.end;
                        let of_machine = |index: u64| {
                            let numbered = Record::numbered(index);
                            let realtime = numbered.realtime - machine * 1000 * SECOND;
                            let mut record =
                                Record::new(realtime, numbered.monotonic, (machine + 1).into());
                            record.payloads.extend_from_slice(&numbered.payloads[1..]);
                            record
                        };
                        Format::TINY.write(&live, indexes.map(of_machine));
                    }
                    4 if live.exists() => {
                        let archive = site.path(&format!("{machine}@{turn}.journal"));
                        fs::rename(live, &archive).unwrap();
                        Image::edit(&archive, |image| image.set_state(State::Archived));
                        // On btrfs, journald then writes the archive anew.
                        if rng.bool() {
                            fs::copy(&archive, site.path("staging/copy")).unwrap();
                            fs::rename(site.path("staging/copy"), &archive).unwrap();
                        }
                        archives.push(archive);
                    }
                    5 => {
                        let checkpoint = reader.checkpoint();
                        reader = start();
                        reader.resume(&checkpoint).unwrap();
                    }
                    6 => {
                        got.extend(news(&mut reader));
                        archives
                            .drain(..)
                            .for_each(|path| fs::remove_file(path).unwrap());
                    }
                    _ => {
                        if rng.bool() {
                            reader.wait(Duration::ZERO);
                        }
                        for _ in 0..rng.u8(..8) {
                            if reader.step(Direction::Forward).unwrap() {
                                got.extend(reader.index());
                            }
                        }
                    }
                }
                assert_eq!(reader.notices(), [], "seed {seed}, turn {turn}");
            }
            got.extend(news(&mut reader));
            got.sort_unstable();
            assert_eq!(
                got,
                Vec::from_iter((0..written).filter(is_wanted)),
                "seed {seed}"
            );
        });
    }
}
