//! IDs, the catalog and sending, each compared with stock.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use journalkit::host::catalog::{Catalog, DEFAULT_DATABASE};
use tempfile::{NamedTempFile, TempDir};

use crate::rig::{Program, same_on_every_route};
use crate::support::{process, settings};

/// Runs `ids` with these arguments after the shell command `setup`, under `wrapper`.
fn ids_after(ids: &Program, wrapper: &[&str], setup: &str, arguments: &[&str]) -> String {
    same_on_every_route(setup, |settings| {
        let mut command = Command::new("env");
        command.args(["-u", "INVOCATION_ID"]).args(wrapper);
        command.args(["sh", "-ec", &format!("{setup}; exec env \"$@\""), "sh"]);
        command.args(settings).arg(&ids.path).args(arguments);
        command
    })
}

/// The same with `contents` in place of the file `path`, in a private mount namespace.
fn ids_with_file(ids: &Program, path: &str, contents: &[u8], arguments: &[&str]) -> String {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    let setup = format!("mount --bind {} {path}", file.path().display());
    ids_after(ids, &["unshare", "--mount"], &setup, arguments)
}

const ID: &str = "5f0c6a1e9b7d4c32a8e41d06f3b2c597";
const UUID: &str = "5f0c6a1e-9b7d-4c32-a8e4-1d06f3b2c597";
const ZEROS: &str = "00000000000000000000000000000000";

#[test]
fn ids_are_parsed_derived_and_read_from_the_environment() {
    let ids = Program::for_stock("capi-tests/ids.c");
    for value in [ID, UUID, ZEROS, "", "nonsense"] {
        let output = ids_after(&ids, &[], &format!("export INVOCATION_ID={value}"), &[]);
        let found = output.contains(&format!("get_invocation(ret) = 0 {UUID}"));
        assert_eq!(found, value == ID || value == UUID);
    }
}

#[test]
fn machine_and_boot_ids_are_read_as_strictly_as_stock_does() {
    if !settings::root() {
        return;
    }
    let ids = Program::for_stock("capi-tests/ids.c");
    let lines = [
        ID,
        &ID.to_uppercase(),
        UUID,
        ZEROS,
        "",
        "uninitialized",
        &ID[1..],
    ];
    for (line, end) in lines
        .iter()
        .flat_map(|line| ["", "\n", "\r\n"].map(|end| (line, end)))
    {
        for path in ["/etc/machine-id", "/proc/sys/kernel/random/boot_id"] {
            let output = ids_with_file(&ids, path, format!("{line}{end}").as_bytes(), &[]);
            let well_formed = if path.starts_with("/etc") {
                line.eq_ignore_ascii_case(ID)
            } else {
                *line == UUID
            };
            assert_eq!(
                output.contains(UUID),
                well_formed && end != "\r\n",
                "{path}: {line:?}{end:?}"
            );
        }
    }
    for hidden in ["/etc", "/proc"] {
        ids_after(
            &ids,
            &["unshare", "--mount"],
            &format!("mount -t tmpfs none {hidden}; export LD_ORIGIN_PATH=/"),
            &[],
        );
    }
}

#[test]
fn the_invocation_id_comes_from_the_keyring_only_if_the_key_is_protected() {
    if !settings::root() {
        return;
    }
    let ids = Program::for_stock("capi-tests/ids.c");
    let new_keyring = ["keyctl", "session", "-"];
    let result_with = |key: &str, permissions: &str| {
        let setup =
            format!("keyctl setperm $(keyctl add user invocation_id {key} @s) {permissions}");
        ids_after(&ids, &new_keyring, &setup, &[])
    };
    assert!(
        result_with("0123456789abcdef", "0x0b0b0000").contains("get_invocation(ret) = 0 30313233-")
    );
    assert!(result_with("0123456789abcdef", "0x3f0b0000").contains("get_invocation(ret) = -1 "));
    assert!(ids_after(&ids, &new_keyring, "true", &[]).contains("get_invocation(ret) = -6 "));
}

/// The IDs in the system's catalog, as stock lists them.
static CATALOG_IDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let listing = process::text(
        process::stock_journalctl()
            .arg("--list-catalog")
            .env("LC_ALL", "C"),
    );
    listing.lines().map(|line| line[..32].to_owned()).collect()
});

#[test]
fn catalog_texts_match_stocks_in_every_language() {
    let ids = Program::for_stock("capi-tests/ids.c");
    let arguments: Vec<_> = CATALOG_IDS.iter().map(String::as_str).chain([ID]).collect();
    let locales = TempDir::new().unwrap();
    let texts = [
        "C",
        "fr_CA.UTF-8",
        "pt_BR.UTF-8",
        "be_BY.UTF-8@latin",
        "xx_XX.UTF-8",
    ]
    .map(|name| {
        // Only a locale's name matters here, so any locale's files will do.
        std::os::unix::fs::symlink("/usr/lib/locale/C.utf8", locales.path().join(name)).unwrap();
        let setup = format!("export LOCPATH={} LC_ALL={name}", locales.path().display());
        ids_after(&ids, &[], &setup, &arguments)
    });
    assert!(texts[0].contains("Subject: ") && texts[0] == texts[4]);
    assert!(texts[0] != texts[1] && texts[0] != texts[2]);

    let items = Catalog::open(Path::new(DEFAULT_DATABASE))
        .unwrap()
        .items("C")
        .unwrap();
    assert_eq!(
        items
            .iter()
            .map(|(id, _)| id.to_string())
            .collect::<Vec<_>>(),
        *CATALOG_IDS
    );
}

#[test]
fn a_damaged_catalog_gives_stocks_errors() {
    if !settings::root() {
        return;
    }
    let ids = Program::for_stock("capi-tests/ids.c");
    let intact = fs::read(DEFAULT_DATABASE).unwrap();
    let cut = [0, 39, 40, 500].map(|length| intact[..length].to_vec());
    let changed = [(0, b'X'), (12, 1), (16, 39), (27, 1), (32, 55)].map(|(at, byte)| {
        let mut bytes = intact.clone();
        bytes[at] = byte;
        bytes
    });
    for contents in cut.iter().chain(&changed) {
        assert!(
            ids_with_file(&ids, DEFAULT_DATABASE, contents, &[&CATALOG_IDS[0]]).starts_with('-')
        );
    }
}

/// Runs `send MODE`, and then the shell command `afterwards`, beside a journald of their own.
fn send(mode: &str, afterwards: &str) -> String {
    let send = Program::for_stock("capi-tests/send.c");
    same_on_every_route(mode, |settings| {
        let mut shell = process::beside_private_journald("", "sh");
        shell.args(["-ec", &format!("env \"$@\"; {afterwards}"), "sh"]);
        shell.args(settings).arg(&send.path).arg(mode);
        shell
    })
}

/// Waits for the message "last", and prints the fields that came from the sender.
fn read_back(transport: &str) -> String {
    format!(
        "timeout 180 sh -c 'until journalctl -q MESSAGE=last | grep -q .; do sleep 0.05; done'
        journalctl --all -o export _TRANSPORT={transport} | grep -av ^_"
    )
}

#[test]
fn sending_puts_the_same_bytes_on_the_wire() {
    if settings::root() {
        let output = send("wire", "");
        assert!(output.contains("allocations_to_send(10000) = 0,"));
        assert!(
            output.contains("memfd of 20971") && output.contains(r"name\12\125\121\120\120\120\12")
        );
    }
}

#[test]
fn journald_stores_the_same_entries() {
    if settings::root() {
        let output = send(
            "entries",
            &format!(
                "echo MESSAGE=last | logger --journald; {}",
                read_back("journal")
            ),
        );
        assert!(output.contains("\nMESSAGE=located: Inappropriate ioctl for device\n"));
        assert!(
            output.lines().any(|line| line.len() == 20 << 20),
            "the memfd entry"
        );
    }
}

#[test]
fn journald_stores_the_same_stream_lines() {
    if settings::root() {
        let output = send("streams", &read_back("stdout"));
        assert!(output.contains("PRIORITY=3\n") && output.contains("MESSAGE=urgent\n"));
    }
}
