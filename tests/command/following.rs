//! Following, cursor files, signals and closed pipes.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::compare::{OURS, command, complaint, printed, stock};
use crate::journals;
use crate::support::export::{BOOT, EPOCH, Record, SECOND};
use crate::support::process;
use crate::support::writer::Format;

const INDEXES: &str = "-o cat --output-fields=INDEX";

/// `timeout` passes signals on, and keeps a fault from hanging the test.
fn start(directory: &Path, line: &str) -> (Child, Lines<BufReader<ChildStdout>>) {
    let mut command = command("timeout", directory);
    command
        .args(["--foreground", "-sKILL", "180", OURS, "-D", "."])
        .args(line.split(' '));
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, lines)
}

#[track_caller]
fn expect(lines: &mut Lines<impl BufRead>, indexes: impl IntoIterator<Item = u64>) {
    for index in indexes {
        assert_eq!(lines.next().unwrap().unwrap(), index.to_string());
    }
}

#[test]
fn following_goes_through_rotation_and_a_signal_saves_the_cursor() {
    let journal = journals::numbered(30);
    let (directory, active) = (journal.path(), journal.path().join("system.journal"));
    let (mut child, mut lines) = start(directory, &format!("-f --cursor-file state {INDEXES}"));
    expect(&mut lines, 20..30);
    Format::CURRENT.write(&active, (30..40).map(Record::numbered));
    expect(&mut lines, 30..40);
    // Small files, so that the writer rotates several times.
    Format::TINY.write(
        &directory.join("next.journal"),
        (40..3000).map(Record::numbered),
    );
    fs::remove_file(active).unwrap();
    expect(&mut lines, 40..3000);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert!(lines.next().is_none() && child.wait().unwrap().success());
    Format::TINY.write(&directory.join("next.journal"), [Record::numbered(3000)]);
    assert_eq!(
        stock(directory, &format!("--cursor-file state {INDEXES}")).stdout,
        b"3000\n"
    );
}

/// `timeout` signals twice, and systemd can follow SIGTERM with SIGHUP.
#[test]
fn signals_that_come_together_still_save_the_cursor() {
    let journal = journals::numbered(30_000);
    let mut follower = command(OURS, journal.path());
    follower.args("-D . -f --no-tail -o json --cursor-file state".split(' '));
    let mut child = follower.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.next();
    // The full pipe keeps it alive for all three.
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        kill_process(Pid::from_child(&child), signal).unwrap();
    }
    let seen = 1 + lines.count();
    assert!(child.wait().unwrap().success());
    let rest = printed(journal.path(), "-q -o json --cursor-file state");
    assert_eq!(seen + rest.lines().count(), 30_000);
}

#[test]
fn following_starts_where_the_options_say() {
    for (line, first) in [
        ("-n 2", 28),
        ("--no-tail", 0),
        ("-S @1700000005", 5),
        ("-n 3 -g request", 27),
    ] {
        let journal = journals::numbered(30);
        let (mut child, mut lines) = start(journal.path(), &format!("-f {line} {INDEXES}"));
        expect(&mut lines, first..30);
        Format::CURRENT.write(
            &journal.path().join("system.journal"),
            [Record::numbered(30)],
        );
        expect(&mut lines, [30]);
        // Nothing more is written, so only watching the pipe can end it.
        drop(lines);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn an_interrupted_output_is_continued_with_no_gap_and_no_repeat() {
    let journal = journals::numbered(30_000);
    let whole = printed(journal.path(), "-o json");
    let mut printer = command(OURS, journal.path());
    printer.args("-D . -o json --cursor-file state".split(' '));
    let mut child = printer.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    // Far enough for the threads to have started.
    let mut seen = Vec::from_iter(lines.by_ref().take(2500).map(Result::unwrap));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    // The output is stuck behind the full pipe until the signal has been dealt with.
    process::await_idle(&child);
    seen.extend(lines.map(Result::unwrap));
    assert!(!child.wait().unwrap().success() && seen.len() < 30_000);
    assert!(
        seen.join("\n") + "\n" + &printed(journal.path(), "-o json --cursor-file state") == whole
    );

    let (mut child, mut lines) = start(journal.path(), "-o json --cursor-file other");
    lines.next();
    drop(lines);
    let mut said = String::new();
    child
        .stderr
        .take()
        .unwrap()
        .read_to_string(&mut said)
        .unwrap();
    assert_eq!(
        (child.wait().unwrap().signal(), &*said),
        (Some(libc::SIGPIPE), "")
    );
    assert!(!journal.path().join("other").exists());
}

#[test]
fn a_cursor_file_advances_as_journalctls_does() {
    let journal = journals::numbered(30);
    let directory = journal.path();
    for line in [
        "-n +5",
        "-n 3",
        "-n 0 -q",
        "-p 2 -n +1",
        "-r -n 2",
        "-g 'request 2'",
        "",
        "--show-cursor",
    ] {
        let _ = fs::copy(directory.join("ours"), directory.join("stock"));
        let expected = stock(directory, &format!("--cursor-file stock {line}")).stdout;
        assert_eq!(
            printed(directory, &format!("--cursor-file ours {line}")).as_bytes(),
            expected,
            "{line}"
        );
        // journalctl goes past an entry that it did not print.
        if line != "-n 0 -q" {
            let [ours, stock] =
                ["ours", "stock"].map(|name| fs::read(directory.join(name)).unwrap());
            assert_eq!(ours, stock, "{line}");
        }
    }
}

#[test]
fn a_cursor_file_loses_nothing_at_the_end_of_a_window() {
    let journal = journals::numbered(4);
    let run = |line: &str| {
        printed(
            journal.path(),
            &format!("--cursor-file state {INDEXES} {line}"),
        )
    };
    assert_eq!(
        ["-n +0", "--count -n +0", "-U @1700000001", "-n 0", ""].map(run),
        ["", "0\n", "0\n1\n", "", "2\n3\n"]
    );
}

#[test]
fn a_cursor_file_loses_nothing_where_the_clock_went_back() {
    let record = |(index, second): (u64, u64)| {
        Record::new(EPOCH + second * SECOND, index + 1, BOOT).with("INDEX", second.to_string())
    };
    let journal = journals::written(
        Format::TINY,
        (0..).zip([10, 20, 50, 60, 25, 80]).map(record),
    );
    let run = |(file, line): (&str, &str)| {
        printed(
            journal.path(),
            &format!("--cursor-file {file} {INDEXES} {line}"),
        )
        .replace('\n', " ")
    };
    let (until_30, until_55) = ("-U @1700000030", "-U @1700000055");
    assert_eq!(
        [until_30, until_30, until_55, ""].map(|line| run(("state", line))),
        ["10 20 ", "", "50 ", "60 25 80 "]
    );
    assert_eq!(
        ["-n 2 -U @1700000030", ""].map(|line| run(("other", line))),
        ["20 ", "50 60 25 80 "]
    );
}

/// Appends to the file of `machine` an entry that was logged at `second`, which is its index.
fn arrive(directory: &Path, machine: u128, second: u64) {
    let record = Record::new(EPOCH + second * SECOND, second, machine)
        .with("INDEX", second.to_string())
        .with("_MACHINE_ID", format!("{machine:032x}"))
        .with("PARITY", (second % 2).to_string());
    Format::TINY.write(&directory.join(format!("{machine}.journal")), [record]);
}

#[test]
fn a_cursor_file_neither_loses_nor_repeats_a_lagging_machines_entries() {
    let directory = tempfile::tempdir().unwrap();
    let (directory, line) = (
        directory.path(),
        format!("--cursor-file state -m {INDEXES}"),
    );
    arrive(directory, 1, 100);
    let (mut child, mut lines) = start(directory, &format!("-f {line}"));
    expect(&mut lines, [100]);
    arrive(directory, 2, 5);
    expect(&mut lines, [5]);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert!(lines.next().is_none() && child.wait().unwrap().success());
    let run = |more: &str| printed(directory, &format!("{line} {more}"));
    assert_eq!(run(""), "");

    arrive(directory, 1, 101);
    assert_eq!(run(""), "101\n");
    for (machine, second) in [(2, 6), (3, 7), (2, 8), (1, 102)] {
        arrive(directory, machine, second);
    }
    assert_eq!(
        ["-n +1", "-U @1700000007", "", ""].map(run),
        ["6\n", "7\n", "8\n102\n", ""]
    );
    let cursor = fs::read_to_string(directory.join("state")).unwrap();
    assert_eq!(run("--show-cursor"), format!("-- cursor: {cursor}"));
    assert_eq!(stock(directory, "--cursor-file state -q").stdout, b"");
}

#[test]
fn a_cursor_file_that_is_put_back_still_has_its_checkpoint() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let run = |matches: &str| {
        printed(
            directory,
            &format!("--cursor-file state -m {INDEXES} {matches}"),
        )
    };
    arrive(directory, 1, 100);
    assert_eq!(run("PARITY=0 PARITY=1"), "100\n");
    let saved = fs::read(directory.join("state")).unwrap();
    arrive(directory, 2, 5);
    assert_eq!(run("PARITY=1 PARITY=0"), "5\n");
    fs::write(directory.join("state"), saved).unwrap();
    arrive(directory, 2, 6);
    assert_eq!(run("PARITY=0 PARITY=1"), "5\n6\n");
}

#[test]
fn following_from_a_cursor_begins_with_the_end_of_the_boot_before() {
    let record =
        |index, boot| Record::new(EPOCH + index, index, boot).with("INDEX", index.to_string());
    let journal = journals::written(Format::TINY, [record(1, 1), record(2, 1), record(3, 2)]);
    printed(journal.path(), "--cursor-file state -n +1");
    let (mut child, mut lines) =
        start(journal.path(), &format!("-f --cursor-file state {INDEXES}"));
    expect(&mut lines, [2, 3]);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert!(lines.next().is_none() && child.wait().unwrap().success());
}

#[test]
fn a_checkpoint_counts_only_with_its_cursor_and_its_matches() {
    let directory = tempfile::tempdir().unwrap();
    let (directory, line) = (directory.path(), format!("--cursor-file state {INDEXES}"));
    for (machine, second) in [(1, 1), (2, 2), (1, 3)] {
        arrive(directory, machine, second);
    }
    let run = |more: &str| printed(directory, &format!("{line} {more}"));
    assert_eq!(["PARITY=0", ""].map(run), ["2\n", "3\n"]);
    fs::remove_file(directory.join("state")).unwrap();
    assert_eq!(run("-n +1 PARITY=1"), "1\n");

    let companion = directory.join("state.checkpoint");
    let text = fs::read_to_string(&companion).unwrap();
    assert_eq!(text.lines().nth(1), Some("matches \"PARITY=1\""));
    fs::write(&companion, &text[..text.find(',').unwrap()]).unwrap();
    let cause = complaint(directory, &format!("{line} PARITY=1"));
    assert!(cause.contains("state.checkpoint") && cause.contains("cut short"));
    fs::write(&companion, text.replace('\n', "\r\n")).unwrap();
    arrive(directory, 3, 0);
    arrive(directory, 3, 1);
    assert_eq!(run("PARITY=1"), "1\n3\n");
}

#[test]
fn a_cursor_file_may_come_from_an_editor() {
    let journal = journals::numbered(3);
    let (directory, line) = (journal.path(), format!("--cursor-file state {INDEXES}"));
    printed(directory, "--cursor-file state -n +2");
    let cursor = fs::read_to_string(directory.join("state")).unwrap();
    for shape in [
        "@",
        "@\r\n",
        "\u{feff}@\n",
        "\n  @ \n\n",
        "@\r",
        "-- cursor: @\n",
    ] {
        fs::write(directory.join("state"), shape.replace('@', cursor.trim())).unwrap();
        assert_eq!(printed(directory, &line), "2\n", "{shape:?}");
    }
    fs::write(directory.join("state"), "\n").unwrap();
    assert_eq!(printed(directory, &line), "0\n1\n2\n");
    for contents in ["nonsense", "s\0=\0", "z=1"] {
        fs::write(directory.join("state"), contents).unwrap();
        assert!(complaint(directory, &line).contains("state"));
    }
}
