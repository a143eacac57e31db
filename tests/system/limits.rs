//! Many files, few descriptors, little memory, fewer privileges.

use std::fs::{self, File};
use std::ops::ControlFlow::{Break, Continue};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;

use journalkit::{DirectoryReader, NoticeKind, OpenFlags, SdJournal};
use rustix::fs::{CWD, Mode, mkfifoat};
use tempfile::TempDir;

use crate::support::export::{Record, SECOND};
use crate::support::fixtures::{self, Unpacked};
use crate::support::image::{Image, Kind, State, header};
use crate::support::reader::{Api, Direction};
use crate::support::writer::{Codec, Format};
use crate::support::{damage, process, settings};

/// `count` files of one series with two entries each, the sequence numbers running from 1.
fn many_files(count: u64, state: State) -> TempDir {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("0.journal");
    Format::TINY.write(&path, (0..2).map(Record::numbered));
    let mut image = Image::load(&path);
    image.trim();
    image.set_state(state);
    for file in 0..count {
        image.renumber(1, 2 * file + 1..);
        image.overwrite(header::FILE_ID, &u128::from(file + 1).to_be_bytes());
        image.save(&directory.path().join(format!("{file}.journal")));
        for entry in image.objects(Kind::Entry) {
            for clock in [entry + 24, entry + 32] {
                image.put(clock, image.get(clock) + 2 * SECOND);
            }
        }
    }
    directory
}

fn under(limit: &'static str) -> impl FnOnce(&Path) -> Command {
    move |test| {
        let mut command = Command::new("prlimit");
        // Each of glibc's arenas would take 64 MiB of the address space.
        command.env("MALLOC_ARENA_MAX", "1").arg(limit).arg(test);
        command
    }
}

#[test]
fn eight_thousand_files_are_read_whole() {
    let directory = many_files(8000, State::Archived);
    for api in Api::OURS {
        let times = api
            .open(directory.path())
            .walk(Direction::Forward, |reader| reader.realtime());
        assert!(
            times
                .into_iter()
                .eq((0..16_000).map(|index| Record::numbered(index).realtime)),
            "{api:?}"
        );
    }
}

#[test]
fn all_cores_give_the_values_that_one_does() {
    let directory = TempDir::new().unwrap();
    for file in 0..40 {
        let record = |index: u64| {
            Record::numbered(index)
                .with("FEW", (index / 5).to_string())
                .with("BULKY", format!("{index:08000}"))
        };
        let path = directory.path().join(format!("{file}.journal"));
        Format::SMALL.write(&path, (3 * file..3 * file + 3).map(record));
    }
    let reader = DirectoryReader::open(directory.path()).unwrap();
    for (name, count) in [("FEW", 24), ("BULKY", 120), ("ABSENT", 0)] {
        let expected = reader.unique_values(name).unwrap();
        assert_eq!(expected.len(), count);
        for most in [7, usize::MAX] {
            let mut values = Vec::new();
            let visit = |value: &[u8]| {
                values.push(value.to_owned());
                if values.len() < most {
                    Continue(())
                } else {
                    Break(())
                }
            };
            reader
                .visit_unique_values_on_all_cores(name, visit)
                .unwrap();
            assert!(values == expected[..most.min(count)], "{name}");
        }
    }
    assert!(
        reader
            .visit_unique_values_on_all_cores("few", |_| Continue(()))
            .is_err()
    );
}

#[test]
fn two_hundred_files_leave_the_host_most_of_forty_descriptors() {
    if !process::in_own_process(under("--nofile=40")) {
        return;
    }
    let directory = many_files(200, State::Online);
    for api in Api::OURS {
        let mut reader = api.open(directory.path());
        reader.wait(std::time::Duration::ZERO);
        assert_eq!(
            reader.walk(Direction::Forward, |_| ()).len(),
            400,
            "{api:?}"
        );
        let spare: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
        assert!(spare.len() > 30, "{api:?} leaves {}", spare.len());
    }
}

#[test]
fn a_query_that_finds_nothing_leaves_the_host_three_quarters_of_its_descriptors() {
    if !process::in_own_process(under("--nofile=400")) {
        return;
    }
    let directory = many_files(200, State::Archived);
    let readers = [(); 3].map(|()| {
        let mut reader = DirectoryReader::open(directory.path()).unwrap();
        reader.add_match("INDEX=absent").unwrap();
        assert!(!reader.next().unwrap());
        reader
    });
    let spare: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
    assert!(spare.len() >= 290, "{} are left", spare.len());
    for mut reader in readers {
        reader.flush_matches();
        assert_eq!(
            reader.skip(journalkit::Direction::Forward, 1000).unwrap(),
            400
        );
    }
}

#[test]
fn a_file_that_cannot_be_mapped_is_named_and_hides_no_other() {
    if !process::in_own_process(under("--as=1000000000")) {
        return;
    }
    let directory = many_files(3, State::Archived);
    let huge = directory.path().join("1.journal");
    let file = File::options().write(true).open(&huge).unwrap();
    file.set_len(2_000_000_000).unwrap();

    let mut journal = SdJournal::open_directory(directory.path(), OpenFlags::NONE).unwrap();
    assert_eq!(journal.skip(journalkit::Direction::Forward, 10).unwrap(), 4);
    let notice = journal.take_notice().unwrap().to_string();
    assert!(
        notice.contains("1.journal") && notice.contains("memory"),
        "{notice}"
    );
}

#[test]
fn a_file_that_comes_while_descriptors_are_short_is_read_later() {
    if !process::in_own_process(under("--nofile=40")) {
        return;
    }
    for api in Api::OURS {
        let directory = many_files(1, State::Archived);
        let mut reader = api.open(directory.path());
        reader.wait(std::time::Duration::ZERO);
        assert_eq!(reader.walk(Direction::Forward, |_| ()).len(), 2);
        Format::TINY.write(&directory.path().join("new.journal"), [Record::numbered(2)]);
        let all: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
        reader.wait(std::time::Duration::ZERO);
        drop(all);
        reader.wait(std::time::Duration::ZERO);
        assert_eq!(reader.walk(Direction::Forward, |_| ()).len(), 1, "{api:?}");
    }
}

#[test]
fn reading_goes_on_after_chroot_and_a_drop_of_privileges() {
    if !settings::root() {
        return;
    }
    const PLACE: &str = "JOURNALKIT_TEST_DIRECTORY";
    // The parent owns the directory, because the child cannot remove it afterwards.
    let owned = std::env::var_os(PLACE)
        .is_none()
        .then(|| many_files(20, State::Archived));
    let child = |test: &Path| {
        let mut command = Command::new(test);
        command.env(PLACE, owned.as_ref().unwrap().path());
        command
    };
    if !process::in_own_process(child) {
        return;
    }
    let directory = std::path::PathBuf::from(std::env::var_os(PLACE).unwrap());
    let live = directory.join("live.journal");
    let format = Format {
        codec: Codec::Plain,
        ..Format::CURRENT
    };
    format.write(&live, [Record::numbered(100)]);
    let mut writer = format
        .command(&live)
        .stdin(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut readers = Api::OURS.map(|api| api.open(&directory));
    let size_at_open = fs::metadata(&live).unwrap().len();

    fs::create_dir(directory.join("jail")).unwrap();
    std::os::unix::fs::chroot(directory.join("jail")).unwrap();
    #[allow(unsafe_code)]
    // SAFETY: it takes no pointer.
    let dropped = unsafe { libc::setuid(65_534) };
    assert_eq!(dropped, 0);
    // The file outgrows what was mapped, and no path leads to it any more.
    let mut input = writer.stdin.take().unwrap();
    for index in 101..111 {
        let filler = index.to_string().repeat(size_at_open as usize / 20);
        Record::numbered(index)
            .with("FILLER", filler)
            .export(&mut input)
            .unwrap();
    }
    drop(input);
    assert!(writer.wait().unwrap().success());
    for reader in &mut readers {
        assert_eq!(
            reader
                .walk(Direction::Forward, |reader| reader.index().unwrap())
                .len(),
            51
        );
    }
}

#[test]
fn a_value_past_768_mib_is_refused_under_a_1_gib_cap() {
    if !process::in_own_process(under("--as=1073741824")) {
        return;
    }
    let healthy = fixtures::image(Format {
        codec: Codec::Plain,
        ..Format::TINY
    });
    let data = fixtures::large_value(&healthy);
    for (mebibytes, declares_size) in [(768, true), (2048, true), (768, false), (2048, false)] {
        let mut image = healthy.clone();
        damage::replace_stored(
            &mut image,
            data,
            4,
            &damage::zstd_bomb(b"LARGE=", mebibytes, declares_size),
        );
        let file = Unpacked::new(&image);
        for api in Api::OURS {
            let mut reader = api.open(file.directory());
            let results = reader.walk(Direction::Forward, |reader| reader.payloads().err());
            let errors: Vec<_> = results
                .iter()
                .enumerate()
                .filter_map(|(at, errno)| Some((at, (*errno)?)))
                .collect();
            assert_eq!(
                (results.len(), &errors[..]),
                (200, &[(57, libc::ENOBUFS)][..]),
                "{api:?} {mebibytes} {declares_size}"
            );
        }
    }
}

#[test]
fn odd_things_named_like_journals_are_reported_and_hide_nothing() {
    let file = Unpacked::new(&fixtures::image(Format::TINY));
    let odd = |name| file.directory().join(format!("{name}.journal"));
    mkfifoat(CWD, odd("fifo"), Mode::RWXU).unwrap();
    UnixListener::bind(odd("socket")).unwrap();
    std::os::unix::fs::symlink(odd("fifo"), odd("link")).unwrap();
    fs::write(odd("garbage"), "garbage\n".repeat(1000)).unwrap();
    for api in Api::OURS {
        let mut reader = api.open(file.directory());
        assert_eq!(reader.walk(Direction::Forward, |_| ()).len(), 200);
        let notices = reader.notices();
        assert!(
            notices
                .iter()
                .all(|notice| notice.kind == NoticeKind::Skipped)
        );
        assert!(
            notices.iter().any(|notice| notice.path == odd("garbage")),
            "{notices:?}"
        );
    }
}

#[test]
fn notices_are_printed_only_when_asked_for() {
    let file = Unpacked::new(&fixtures::image(Format::TINY));
    fs::write(
        file.directory().join("odd\x1b\n.journal"),
        "garbage\n".repeat(1000),
    )
    .unwrap();
    let program = file.directory().join("workloads");
    process::output(
        process::cc(
            &settings::repository().join("benches/workloads.c"),
            &program,
        )
        .arg("-ldl"),
    );
    let printed = |level| {
        let mut command = Command::new(&program);
        command
            .arg(settings::our_library())
            .arg(file.directory())
            .args(["scan", "1"]);
        String::from_utf8(
            command
                .env("JOURNALKIT_LOG", level)
                .output()
                .unwrap()
                .stderr,
        )
        .unwrap()
    };
    assert_eq!(printed(""), "");
    let warning = printed("warn");
    assert!(
        warning.contains(r"odd\u{1b}\n.journal: skipped") && warning.lines().count() == 1,
        "{warning}"
    );
}
