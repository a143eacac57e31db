//! The committed fixtures: how they are made, and that stock finds them sound.

use std::fs;

use tempfile::TempDir;

use crate::support::image::{Image, Kind};
use crate::support::invent::Server;
use crate::support::writer::{Codec, Format};
use crate::support::{export, fixtures, process};

#[test]
#[ignore = "rewrites tests/fixtures"]
fn regenerate() {
    let scratch = TempDir::new().unwrap();
    let make = |format: Format, records: Vec<_>| {
        let path = scratch.path().join("new.journal");
        format.write(&path, &records);
        let mut image = Image::load(&path);
        fs::remove_file(path).unwrap();
        assert_eq!(image.objects(Kind::Entry).len(), records.len());
        image.trim();
        image
    };

    let mut server = Server::new(7, "shop-01", 10);
    server.pace = 25 * export::SECOND;
    server.long_messages = 0.0;
    let mut records: Vec<_> = server.by_ref().take(350).collect();
    server.reboot();
    records.extend(server.by_ref().take(250));
    let plain = Format {
        codec: Codec::Plain,
        ..Format::TINY.up_to(2 << 20)
    };
    let mut sample = make(plain, records);
    sample.set_machine(server.machine);
    sample.save(&fixtures::sample().join("system.journal"));

    for format in Format::TINY.variants() {
        let mut image = make(format, fixtures::records());
        image.set_machine(1);
        let packed = zstd::encode_all(&image.bytes[..], 19).unwrap();
        fs::write(fixtures::packed(format), packed).unwrap();
    }
}

#[test]
fn stock_verifies_every_fixture_and_each_has_the_format_in_its_name() {
    let directory = TempDir::new().unwrap();
    for format in Format::TINY.variants() {
        let path = directory.path().join(format.name() + ".journal");
        fixtures::image(format).save(&path);
        let header = process::text(
            process::stock_journalctl()
                .args(["--header", "--file"])
                .arg(&path),
        );
        assert_eq!(header.contains("COMPACT"), format.compact, "{header}");
        assert_eq!(header.contains("KEYED-HASH"), format.keyed, "{header}");
        let codec = format!("COMPRESSED-{:?}", format.codec).to_uppercase();
        assert_eq!(
            header.contains(&codec),
            format.codec != Codec::Plain,
            "{header}"
        );
    }
    for directory in [directory.path(), &fixtures::sample()] {
        process::output(
            process::stock_journalctl()
                .args(["--verify", "-D"])
                .arg(directory),
        );
    }
}
