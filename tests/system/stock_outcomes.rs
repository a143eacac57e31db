//! The table in `docs/reliability.md`: how many intact entries we and libsystemd 262 return.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use tempfile::TempDir;

use crate::support::damage::{self, Damage};
use crate::support::export::{EPOCH, Record, SECOND};
use crate::support::fixtures::Unpacked;
use crate::support::image::{Image, Kind, PAGE};
use crate::support::reader::{Api, Condition, Direction, Seek};
use crate::support::settings;
use crate::support::writer::Format;

#[derive(Clone, Copy)]
enum Query {
    Forwards,
    Backwards,
    Match,
    LastQuarter,
}

impl Query {
    fn wants(self, position: usize) -> bool {
        match self {
            Self::Forwards | Self::Backwards => true,
            Self::Match => position % 8 == 6,
            Self::LastQuarter => position >= 1500,
        }
    }

    fn run(self, api: Api, file: &Unpacked) -> BTreeSet<usize> {
        let mut reader = api.open(file.directory());
        let mut direction = Direction::Forward;
        match self {
            Self::Forwards => {}
            Self::Backwards => {
                direction = Direction::Backward;
                reader.seek(&Seek::Tail);
            }
            Self::Match => reader.add(&Condition::Is("PRIORITY=6".into())),
            Self::LastQuarter => reader.seek(&Seek::Realtime(EPOCH + 1500 * SECOND)),
        }
        let times = reader.walk(direction, |reader| reader.realtime());
        times
            .iter()
            .map(|time| (time.wrapping_sub(EPOCH) / SECOND) as usize)
            .collect()
    }
}

#[test]
fn the_documented_table_is_current_and_we_lose_nothing() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("system.journal");
    // The keyed hash has a random key, which would change the chains from run to run.
    Format {
        keyed: false,
        ..Format::SMALL
    }
    .write(&path, (0..2000).map(Record::numbered));
    let mut healthy = Image::load(&path);
    healthy.trim();
    let (entries, arrays, body) = (
        healthy.objects(Kind::Entry),
        healthy.main_arrays(),
        healthy.body(),
    );
    let postings = healthy.posting_arrays(healthy.data("PRIORITY=6"));
    let zeroed = |object| vec![Damage::zero_object(&healthy, object)];
    let pages = || {
        (body.start.div_ceil(PAGE)..body.end / PAGE)
            .map(Damage::zero_page)
            .collect()
    };
    let cuts = body
        .clone()
        .step_by(body.len() / 39)
        .map(Damage::Cut)
        .collect();
    let last_array = *arrays.last().unwrap();
    let cases = [
        (
            "last entry array zeroed",
            "forwards",
            Query::Forwards,
            zeroed(last_array),
        ),
        (
            "last entry array zeroed",
            "backwards",
            Query::Backwards,
            zeroed(last_array),
        ),
        (
            "last entry array zeroed",
            "from a time",
            Query::LastQuarter,
            zeroed(last_array),
        ),
        (
            "first entry array zeroed",
            "forwards",
            Query::Forwards,
            zeroed(arrays[0]),
        ),
        (
            "third entry array loops",
            "forwards",
            Query::Forwards,
            vec![Damage::loop_array(arrays[2])],
        ),
        (
            "a posting array zeroed",
            "match",
            Query::Match,
            zeroed(postings[2]),
        ),
        (
            "one matching entry zeroed",
            "match",
            Query::Match,
            zeroed(entries[1006]),
        ),
        (
            "one wild sequence number",
            "forwards",
            Query::Forwards,
            vec![Damage::wild_seqnum(&healthy, entries[100])],
        ),
        (
            "each page zeroed in turn",
            "forwards",
            Query::Forwards,
            pages(),
        ),
        ("each page zeroed in turn", "match", Query::Match, pages()),
        ("cut at 40 places", "forwards", Query::Forwards, cuts),
    ];

    let mut table = String::new();
    for (title, read, query, damages) in cases {
        let (mut intact, mut from_stock) = (0, 0);
        for damage in damages {
            let image = damage.of(&healthy);
            let mut wanted = damage::intact(&healthy, &image);
            wanted.retain(|&position| query.wants(position));
            let file = Unpacked::new(&image);
            assert!(
                wanted.is_subset(&query.run(Api::C, &file)),
                "{title}, {read}: {damage:x?}"
            );
            intact += wanted.len();
            from_stock += wanted.intersection(&query.run(Api::Stock, &file)).count();
        }
        writeln!(
            table,
            "| {title} | {read} | {intact} | {from_stock} | {intact} |"
        )
        .unwrap();
    }
    let page =
        fs::read_to_string(settings::repository().join("docs/reliability.md")).unwrap_or_default();
    assert!(
        page.contains(&table),
        "docs/reliability.md should have these rows:\n{table}"
    );
}
