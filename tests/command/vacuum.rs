//! `--vacuum-*`.

use std::fs;

use crate::compare::{ours, stock};
use crate::support::export::{BOOT, Record, SECOND};
use crate::support::fixtures;
use crate::support::writer::Format;

#[test]
fn the_same_files_go_as_with_journalctl() {
    let source = tempfile::tempdir().unwrap();
    Format::TINY.write(
        &source.path().join("x.journal"),
        (0..9).map(Record::numbered),
    );
    let journal = fs::read(source.path().join("x.journal")).unwrap();
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_micros() as u64;
    let days_ago = |days: u64| now - days * 86_400 * SECOND;
    let archive = |stem, series: u128, seqnum: u64, days| {
        format!(
            "{stem}@{series:032x}-{seqnum:016x}-{:016x}.journal",
            days_ago(days)
        )
    };
    let names = [
        "system.journal".into(),
        "system@odd.journal".into(),
        "notes.txt".into(),
        archive("system", 1, 1, 90),
        archive("system", 1, 2, 70),
        // The clock went back.
        archive("system", 1, 3, 80),
        archive("user-1000", 2, 1, 75),
        archive("user-1000", 2, 9, 3),
        archive("system", 3, 1, 200) + ".zst",
        format!("system@{:016x}-0123456789abcdef.journal~", days_ago(40)),
        format!("{BOOT:032x}/{}", archive("system", 4, 1, 50)),
        format!("{BOOT:032x}/{}", archive("system", 4, 2, 5)),
        format!("{BOOT:032x}.other/{}", archive("system", 5, 1, 50)),
    ];
    let size = |files: usize| format!("--vacuum-size={}K", files * journal.len() / 1024 + 1);
    let limits = [
        "--vacuum-files=1",
        "--vacuum-files=5",
        "--vacuum-files=0",
        "--vacuum-time=77d",
        "--vacuum-time=1month",
        "--vacuum-time=1y --vacuum-files=7",
        &size(6),
        &size(1),
        "--vacuum-size=1.5G",
    ];
    let mut counts = std::collections::BTreeSet::new();
    for limit in limits {
        let [ours, stock] = [ours, stock].map(|run| {
            let directory = tempfile::tempdir().unwrap();
            let directory = directory.path();
            for name in &names {
                fs::create_dir_all(directory.join(name).parent().unwrap()).unwrap();
                fs::write(directory.join(name), &journal).unwrap();
            }
            let empty = archive("system", 6, 1, 1);
            fs::write(directory.join(&empty), &journal[..100]).unwrap();
            let output = run(directory, limit);
            assert!(
                output.status.success()
                    && output.stdout.is_empty()
                    && !fixtures::list(directory).is_empty()
            );
            Vec::from_iter(
                names
                    .iter()
                    .cloned()
                    .chain([empty])
                    .filter(|name| directory.join(name).exists()),
            )
        });
        assert_eq!(ours, stock, "{limit}");
        counts.insert(ours.len());
    }
    assert!(counts.len() > 4);
}
