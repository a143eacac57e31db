//! `--header`.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use journalkit::Header;
use journalkit::output::{byte_size, terminal_safe, timestamp};

use crate::options::Options;
use crate::system;
use crate::terminal::{Terminal, print};
use crate::time::span_text;

const BUCKET_SIZE: u64 = 16;
/// journald rotates a file that has a longer hash chain, or a fuller table.
const DEEPEST_CHAIN: u64 = 100;
const FULLEST_PERCENT: f64 = 75.0;

const COMPATIBLE: [(u32, &str); 4] = [
    (Header::SEALED, " SEALED"),
    (Header::SEALED_CONTINUOUS, " SEALED_CONTINUOUS"),
    (Header::TAIL_ENTRY_BOOT_ID, " TAIL_ENTRY_BOOT_ID"),
    (
        !(Header::SEALED | Header::SEALED_CONTINUOUS | Header::TAIL_ENTRY_BOOT_ID),
        " ???",
    ),
];

const INCOMPATIBLE: [(u32, &str); 5] = [
    (Header::XZ, " COMPRESSED-XZ"),
    (Header::LZ4, " COMPRESSED-LZ4"),
    (Header::ZSTD, " COMPRESSED-ZSTD"),
    (Header::KEYED_HASH, " KEYED-HASH"),
    (Header::COMPACT, " COMPACT"),
];

fn describe(path: &Path, header: &Header) -> String {
    let flags = |word: u32, names: &[(u32, &str)]| -> String {
        names
            .iter()
            .filter(|(flag, _)| word & flag != 0)
            .map(|(_, name)| *name)
            .collect()
    };
    let buckets =
        [header.data_hash_table_size, header.field_hash_table_size].map(|size| size / BUCKET_SIZE);
    let fill =
        |count: Option<u64>, buckets: u64| count.map(|count| 100.0 * count as f64 / buckets as f64);
    let fills = [
        fill(header.n_data, buckets[0]),
        fill(header.n_fields, buckets[1]),
    ];
    let should_rotate = header.tail_entry_offset.is_none()
        || fills.iter().any(|&fill| fill > Some(FULLEST_PERCENT))
        || header
            .data_hash_chain_depth
            .max(header.field_hash_chain_depth)
            > Some(DEEPEST_CHAIN)
        || header.n_data > Some(0) && header.n_fields == Some(0);

    let plain = |value: &dyn ToString| Some(format!(" {}", value.to_string()));
    let known = |value: Option<u64>| plain(&value?);
    let with_hex =
        |text: &dyn ToString, value: u64| Some(format!(" {} ({value:x})", text.to_string()));
    let seqnum = |value: u64| with_hex(&value, value);
    let time = |value| {
        with_hex(
            &if value == 0 {
                " --- ".into()
            } else {
                timestamp(value, false)
            },
            value,
        )
    };
    let percent =
        |fill: Option<f64>| Some(format!(" {:.1}%", fill?).replace('.', &system::decimal_mark()));
    let rows = [
        ("File ID", plain(&header.file_id)),
        ("Machine ID", plain(&header.machine_id)),
        ("Boot ID", plain(&header.tail_entry_boot_id)),
        ("Sequential number ID", plain(&header.seqnum_id)),
        (
            "State",
            plain(&format!("{:?}", header.state).to_uppercase()),
        ),
        (
            "Compatible flags",
            Some(flags(header.compatible_flags, &COMPATIBLE)),
        ),
        (
            "Incompatible flags",
            Some(flags(header.incompatible_flags, &INCOMPATIBLE)),
        ),
        ("Header size", plain(&header.header_size)),
        ("Arena size", plain(&header.arena_size)),
        ("Data hash table size", plain(&buckets[0])),
        ("Field hash table size", plain(&buckets[1])),
        (
            "Rotate suggested",
            plain(&if should_rotate { "yes" } else { "no" }),
        ),
        ("Head sequential number", seqnum(header.head_entry_seqnum)),
        ("Tail sequential number", seqnum(header.tail_entry_seqnum)),
        ("Head realtime timestamp", time(header.head_entry_realtime)),
        ("Tail realtime timestamp", time(header.tail_entry_realtime)),
        (
            "Tail monotonic timestamp",
            with_hex(
                &span_text(header.tail_entry_monotonic, 3),
                header.tail_entry_monotonic,
            ),
        ),
        ("Objects", plain(&header.n_objects)),
        ("Entry objects", plain(&header.n_entries)),
        ("Data objects", known(header.n_data)),
        ("Data hash table fill", percent(fills[0])),
        ("Field objects", known(header.n_fields)),
        ("Field hash table fill", percent(fills[1])),
        ("Tag objects", known(header.n_tags)),
        ("Entry array objects", known(header.n_entry_arrays)),
        (
            "Deepest field hash chain",
            known(header.field_hash_chain_depth),
        ),
        (
            "Deepest data hash chain",
            known(header.data_hash_chain_depth),
        ),
        (
            "Disk usage",
            path.metadata()
                .ok()
                .and_then(|file| plain(&byte_size(file.blocks() * 512))),
        ),
    ];
    rows.into_iter()
        .filter_map(|(label, value)| Some(format!("{label}:{}\n", value?)))
        .collect()
}

pub fn run(options: &Options) -> Result<()> {
    let escapes = Terminal::detect().is_attached;
    let mut blocks = Vec::new();
    for (path, header) in options.open()?.headers() {
        let path = options.query.source.full_path(&path);
        let name = path.as_os_str().as_bytes();
        let name = if escapes {
            terminal_safe(name).as_bytes().to_vec()
        } else {
            name.into()
        };
        blocks.push(
            [
                b"File path: ",
                &name[..],
                b"\n",
                describe(&path, &header).as_bytes(),
            ]
            .concat(),
        );
    }
    print(blocks.join(&b'\n'))
}
