//! Verification: structure, indexes and seals.

use std::ffi::{CStr, CString, c_char, c_int};
use std::fs;
use std::path::Path;
use std::process::Output;

use journalkit::{ErrorKind, VerificationKey, verify_file, verify_file_with_key, verify_index};

use crate::compare::{complaint, ours, stock, text};
use crate::support::image::{Image, Kind};
use crate::support::writer::Format;
use crate::support::{fixtures, process, settings};

/// The verdict lines without their causes, and whether all passed.
fn verdicts(output: Output) -> (Vec<String>, bool) {
    let said = text(&output.stderr);
    let lines = said
        .lines()
        .filter(|line| line.starts_with("PASS: ") || line.starts_with("FAIL: "));
    let verdict = |line: &str| Vec::from_iter(line.split(": ").take(2)).join(": ");
    (lines.map(verdict).collect(), output.status.success())
}

#[test]
fn real_journals_get_journalctls_verdicts() {
    for name in fixtures::REAL_SETS {
        let Some(set) = fixtures::real_set(name) else {
            return;
        };
        let expected = verdicts(stock(set.path(), "--verify"));
        assert_eq!(expected.0.len(), fixtures::list(set.path()).len());
        assert_eq!(verdicts(ours(set.path(), "--verify")), expected);
    }
}

#[test]
fn what_stock_writes_has_exact_indexes() {
    for format in Format::TINY.variants() {
        assert_eq!(verify_index(fixtures::packed(format)).unwrap().entries, 200);
    }
}

fn flipped(image: &Image, at: usize, bit: u8, path: &Path) {
    let mut bytes = image.bytes.clone();
    bytes[at] ^= bit;
    fs::write(path, bytes).unwrap();
}

#[test]
fn no_damage_that_journalctl_finds_is_missed() {
    let mut random = fastrand::Rng::with_seed(1);
    for compact in [true, false] {
        let directory = tempfile::tempdir().unwrap();
        let mut image = fixtures::image(Format {
            compact,
            ..Format::TINY
        });
        image.trim();
        let kinds =
            [Kind::Data, Kind::Field, Kind::Entry, Kind::Array].map(|kind| image.objects(kind));
        for case in 0..300 {
            let objects = &kinds[case % 4];
            let range = match case % 10 {
                0 => 96..240,
                _ => image.extent(objects[random.usize(..objects.len())]),
            };
            let at = random.usize(range);
            flipped(
                &image,
                at,
                1 << random.u8(..8),
                &directory.path().join(format!("{case}-{at:x}.journal")),
            );
        }
        let (stock, _) = verdicts(stock(directory.path(), "--verify"));
        let (mut failed, mut stricter) = (0, 0);
        for path in fixtures::list(directory.path()) {
            let passes = stock.contains(&format!("PASS: {}", path.display()));
            match verify_file(&path) {
                Ok(_) => assert!(passes, "{}", path.display()),
                Err(error) => {
                    assert!(
                        error.path() == Some(&path) && error.offset().is_some(),
                        "{error}"
                    );
                    // journalctl is content with any later entry in a value's list.
                    assert!(
                        !passes || error.cause().contains("missing from the list of its value"),
                        "{error}"
                    );
                    assert!(verify_index(&path).is_err());
                    (failed, stricter) = (failed + 1, stricter + usize::from(passes));
                }
            }
        }
        assert!(failed > 100 && stricter < 10, "{failed} {stricter}");
    }
}

#[test]
fn the_strict_check_finds_what_reads_well_but_is_not_exact() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("x.journal");
    type Change = fn(&mut Image);
    let cases: [(&str, Change); 7] = [
        ("does not link to the one before", |image| {
            image.put(image.data("INDEX=5") + 32, 0)
        }),
        ("does not link to its newest", |image| {
            image.put(image.field("INDEX") + 32, image.data("INDEX=5") as u64)
        }),
        ("a field is missing from the hash table", |image| {
            image.zero(image.offset(120)..image.offset(120) + image.offset(128))
        }),
        ("more entries than its list counts", |image| {
            image.overwrite(
                image.extent(*image.main_arrays().last().unwrap()).end - 4,
                &[8],
            )
        }),
        ("where a list of entries ends", |image| {
            image.overwrite(image.data("PRIORITY=1") + 68, &[1])
        }),
        ("last entry's offset", |image| {
            image.put(264, image.objects(Kind::Entry)[0] as u64)
        }),
        ("missing from the list of its value", |image| {
            image.zero(image.data("INDEX=199") + 40..image.data("INDEX=199") + 64)
        }),
    ];
    for (cause, change) in cases {
        let mut image = fixtures::image(Format::TINY);
        change(&mut image);
        fs::write(&path, &image.bytes).unwrap();
        assert_eq!(verify_file(&path).unwrap().entries, 200, "{cause}");
        let said = complaint(directory.path(), "--verify-index");
        assert!(
            said.contains(cause) && said.contains("x.journal") && said.contains("at offset 0x"),
            "{cause}: {said}"
        );
    }
}

/// A file that a real journald sealed over several epochs, and its key.
fn sealed_by(root: Option<&Path>) -> (Image, String) {
    let script = r#"
        journalctl --setup-keys --interval=1s --quiet 2>/dev/null | tail -n 1
        journalctl --rotate
        for word in one two three; do
            logger -t sealed "$word"
            journalctl --sync
            sleep 0.6
        done
        # A rotated file gets its last seal in the background, but this waits for it.
        kill $JOURNALD_PID
        while kill -0 $JOURNALD_PID 2>/dev/null; do sleep 0.05; done
        cat /var/log/journal/*/system.journal"#;
    let mut command = process::beside_private_journald("Seal=yes\nSystemMaxFileSize=1M", "sh");
    let output = process::output(
        command
            .envs(root.map(|root| ("JOURNALD_ROOT", root)))
            .args(["-ec", script]),
    );
    let (key, file) = output.split_at(output.iter().position(|&byte| byte == b'\n').unwrap() + 1);
    (Image::new(file.into()), text(key).trim().into())
}

fn seals_hold(root: Option<&Path>) {
    let (image, key_text) = sealed_by(root);
    let key: VerificationKey = key_text.parse().unwrap();
    let directory = tempfile::tempdir().unwrap();
    let (directory, path) = (directory.path(), &directory.path().join("x.journal"));
    fs::write(path, &image.bytes).unwrap();
    let verified = verify_file_with_key(path, &key).unwrap();
    assert!(
        verified.sealed_until > verified.span.map(|(_, last)| last)
            && verified.unsealed_entries == 0
    );
    assert_eq!(verify_file(path).unwrap().sealed_until, None);

    let wrong_seed = format!(
        "{}{}",
        if key_text.starts_with('0') { 1 } else { 0 },
        &key_text[1..]
    );
    let wrong_start = key_text.replace('/', "/1");
    for (option, passes) in [
        (&key_text, true),
        (&wrong_seed, false),
        (&wrong_start, false),
    ]
    .map(|(key, passes)| (format!("--verify-key={key}"), passes))
    .into_iter()
    .chain([("--verify".into(), false)])
    {
        let expected = verdicts(stock(directory, &option));
        assert_eq!(
            (verdicts(ours(directory, &option)), passes),
            (expected.clone(), expected.1),
            "{option}"
        );
    }

    // A reserved byte in each kind of object, and more that only the seal can vouch for.
    let kinds = [
        Kind::Data,
        Kind::Field,
        Kind::Entry,
        Kind::DataTable,
        Kind::FieldTable,
        Kind::Array,
        Kind::Tag,
    ];
    let (entry, tags) = (image.objects(Kind::Entry)[1], image.objects(Kind::Tag));
    assert!(tags.len() > 2);
    let places = kinds.map(|kind| image.objects(kind)[0] + 2);
    for at in places
        .into_iter()
        .chain([40, entry + 24, entry + 56, tags[tags.len() - 1] + 63])
    {
        flipped(&image, at, 1, path);
        verify_file(path).unwrap();
        let error = verify_file_with_key(path, &key).unwrap_err();
        let next_tag = tags
            .iter()
            .find(|&&tag| tag + 64 > at)
            .map(|&tag| tag as u64);
        assert_eq!(
            (error.kind(), error.offset()),
            (ErrorKind::Corrupt, next_tag),
            "{at:#x}: {error}"
        );
        assert!(
            !stock(directory, &format!("--verify-key={key_text}"))
                .status
                .success()
        );
    }
}

#[test]
fn seals_of_the_systems_journald() {
    if settings::root() {
        seals_hold(None);
    }
}

#[test]
fn seals_of_journald_262() {
    if settings::root() {
        seals_hold(Some(&settings::stock("sid")));
    }
}

#[test]
#[allow(unsafe_code)]
fn the_c_call_gives_verdict_offset_and_cause() {
    #[repr(C)]
    struct Verification([u64; 6], *mut c_char);
    type Verify =
        unsafe extern "C" fn(*const c_char, *const c_char, c_int, *mut Verification) -> c_int;

    let directory = tempfile::tempdir().unwrap();
    let damaged = directory.path().join("x.journal");
    let image = fixtures::image(Format::TINY);
    let data = image.data("INDEX=5");
    flipped(&image, image.payload_extent(data).start, 1, &damaged);
    let [healthy, damaged] = [fixtures::packed(Format::TINY), damaged]
        .map(|path| CString::new(path.to_str().unwrap()).unwrap());
    let mut found = Verification([0; 6], std::ptr::null_mut());
    // SAFETY: the declaration is the header's, and every pointer is NULL or live.
    unsafe {
        let library = libloading::Library::new(settings::our_library()).unwrap();
        let verify = library.get::<Verify>(b"journalkit_verify_file").unwrap();
        let no_key = std::ptr::null();
        assert_eq!(verify(healthy.as_ptr(), no_key, 1, &mut found), 0);
        assert!(found.0[0] == 200 && found.1.is_null());
        assert_eq!(
            verify(damaged.as_ptr(), no_key, 0, &mut found),
            -libc::EBADMSG
        );
        assert_eq!(found.0[5], data as u64);
        assert!(
            CStr::from_ptr(found.1)
                .to_string_lossy()
                .contains("x.journal: a value does not match its hash")
        );
        libc::free(found.1.cast());
        for (path, key, flags) in [
            (no_key, no_key, 0),
            (healthy.as_ptr(), c"bad".as_ptr(), 0),
            (healthy.as_ptr(), no_key, 2),
        ] {
            assert_eq!(
                verify(path, key, flags, std::ptr::null_mut()),
                -libc::EINVAL
            );
        }
    }
}
