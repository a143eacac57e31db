//! `.journal.zst` files.

use std::fs;

use crate::compare::{complaint, ours, printed, stock, text};
use crate::journals;

#[test]
fn a_compressed_file_reads_as_the_plain_one_and_beside_it() {
    let journal = journals::numbered(100);
    let directory = journal.path();
    let expected = text(&stock(directory, "-o export").stdout);
    let packed =
        zstd::encode_all(&fs::read(directory.join("system.journal")).unwrap()[..], 1).unwrap();
    fs::create_dir(directory.join("staging")).unwrap();
    for name in ["system.journal.zst", "old.journal~.zst"] {
        fs::write(directory.join(name), &packed).unwrap();
        assert_eq!(
            printed(directory, &format!("TMPDIR=staging @ -i {name} -o export")),
            expected
        );
    }
    assert_eq!(printed(directory, "-o export"), expected);
    assert_eq!(printed(directory, "--count"), "100\n");
    assert_eq!(
        text(&ours(directory, "--verify").stderr)
            .matches("PASS")
            .count(),
        3
    );
    fs::remove_file(directory.join("system.journal")).unwrap();
    assert_eq!(printed(directory, "-o export"), expected);
    assert_eq!(fs::read_dir(directory.join("staging")).unwrap().count(), 0);
    assert!(complaint(directory, "TMPDIR=missing @ -i system.journal.zst").contains("TMPDIR"));

    let endless_zeros = zstd::encode_all(&[0; 1 << 20][..], 1)
        .unwrap()
        .repeat(100_000);
    for (bytes, cause) in [
        (&packed[..packed.len() / 2], "bad zstd stream"),
        (b"plain text", "bad zstd stream"),
        (&endless_zeros, "not a journal"),
    ] {
        fs::write(directory.join("bad.journal.zst"), bytes).unwrap();
        let said = complaint(directory, "@ -i bad.journal.zst");
        assert!(
            said.contains("bad.journal.zst") && said.contains(cause),
            "{said}"
        );
        let output = ours(directory, "-o export");
        assert!(text(&output.stdout) == expected && text(&output.stderr).contains(cause));
    }
}
