//! Using journalkit from outside the checkout: installed, as packages, and as a crate.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::abi::{assert_exports, expected_exports};
use crate::rig::{
    self, Program, Route, count_sample, needed, pkg_config, plain, sample_through, symbols, words,
};
use crate::support::settings::{self, installed, repository};
use crate::support::{fixtures, process};

/// Runs make on the tree as it is: other tests are using it, so it must not be rebuilt.
fn make(arguments: &[&str]) {
    let mut make = plain("make");
    make.env_remove("MAKEFLAGS").current_dir(repository());
    process::output(make.arg("--assume-old=all").args(arguments));
}

fn files_in(directory: &Path) -> Vec<String> {
    let mut find = Command::new("find");
    let mut files = words(&process::text(
        find.arg(directory)
            .args(["!", "-type", "d", "-printf", "%P\n"]),
    ));
    files.sort();
    files
}

#[test]
fn install_stages_a_tree_that_works_at_its_prefix_and_uninstall_removes_it() {
    let scratch = TempDir::new().unwrap();
    let (prefix, stage) = (scratch.path().join("prefix"), scratch.path().join("stage"));
    let at_prefix = format!("PREFIX={}", prefix.display());
    make(&[
        "install",
        &at_prefix,
        &format!("DESTDIR={}", stage.display()),
    ]);
    assert!(!prefix.exists());
    fs::rename(stage.join(prefix.strip_prefix("/").unwrap()), &prefix).unwrap();
    assert_eq!(files_in(&prefix), files_in(&installed(".")));

    for (directory, package) in [
        ("lib/pkgconfig", "journalkit"),
        ("lib/journalkit/pkgconfig", "libsystemd"),
    ] {
        let flags = pkg_config(
            &prefix.join(directory),
            &format!("--cflags --libs {package}"),
        );
        let program = Program::build("capi-tests/count.c", &flags);
        assert_eq!(
            count_sample(&mut plain(&program.path)),
            sample_through("libjournalkit.so.0")
        );
        let loaded = process::text(plain("ldd").arg(&program.path));
        assert!(
            loaded.contains(&format!("=> {}/lib/", prefix.display())),
            "{loaded}"
        );
    }
    for page in ["journalkit-run", "libjournalkit"] {
        let mut man = Command::new("man");
        let shown = man
            .args(["--warnings", "-M"])
            .arg(prefix.join("share/man"))
            .arg(page)
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&shown.stdout).contains("SYNOPSIS") && shown.stderr.is_empty(),
            "{shown:?}"
        );
    }

    fs::write(prefix.join("lib/libother.so"), "").unwrap();
    make(&["uninstall", &at_prefix]);
    assert_eq!(files_in(&prefix), ["lib/libother.so"]);
    assert!(!prefix.join("lib/journalkit").exists());
}

#[test]
fn debian_packages_install_work_and_go_without_shadowing_libsystemd() {
    make(&["deb"]);
    if !settings::root() {
        return;
    }
    let for_system = Program::build("capi-tests/count.c", &words("-DWITH_BUS -lsystemd"));
    let mut script = plain(repository().join("tests/packaging/debian.sh"));
    let output = count_sample(script.current_dir(repository()).arg(&for_system.path));
    let providers = [
        "libsystemd.so.0",
        "libjournalkit.so.0",
        "libjournalkit.so.0",
        "libsystemd.so.0",
    ];
    assert_eq!(output, providers.map(sample_through).concat());
}

fn outside_target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside")
}

/// Cargo in `project`. All such builds share their dependencies, which are left unoptimized.
fn cargo(project: &Path, subcommand: &str) -> Command {
    let mut cargo = plain(env!("CARGO"));
    cargo
        .current_dir(project)
        .env("CARGO_TARGET_DIR", outside_target());
    cargo.args([subcommand, "--quiet", "--config=profile.dev.debug=false"]);
    for name in [
        "lz4_flex",
        "lzma-sys",
        "memchr",
        "num-bigint",
        "sha2",
        "zstd-sys",
    ] {
        cargo.arg(format!("--config=profile.dev.package.{name}.opt-level=0"));
    }
    cargo
}

/// A copy of one of `projects/`, with `more` after its manifest and our versions of crates.
fn project(name: &str, more: &str) -> TempDir {
    let source = repository().join("tests/packaging/projects").join(name);
    let copy = TempDir::new().unwrap();
    process::output(
        Command::new("cp")
            .arg("-r")
            .args([source.join("src"), repository().join("Cargo.lock")])
            .arg(copy.path()),
    );
    let manifest = fs::read_to_string(source.join("Cargo.toml.in")).unwrap();
    fs::write(copy.path().join("Cargo.toml"), manifest + more).unwrap();
    copy
}

fn check_dependent(source: &str) {
    let project = project("dependent", source);
    assert_eq!(
        count_sample(cargo(project.path(), "run").arg("--")),
        sample_through("Rust")
    );
    let program = outside_target().join("debug/dependent");
    assert_eq!(
        symbols("-a", &program)
            .iter()
            .find(|symbol| symbol.contains(" sd_") || symbol.contains(" jk_")),
        None
    );
    assert!(!needed(&program).iter().any(|name| name.contains("systemd")));
    assert!(
        !fs::read_to_string(project.path().join("Cargo.lock"))
            .unwrap()
            .contains("cbindgen")
    );
}

#[test]
fn the_crate_and_a_git_url_serve_rust_and_c_users() {
    let scratch = TempDir::new().unwrap();
    process::output(cargo(repository(), "package").args(["--allow-dirty", "--no-verify"]));
    let name = concat!("journalkit-", env!("CARGO_PKG_VERSION"));
    let archive = outside_target().join(format!("package/{name}.crate"));
    process::output(
        Command::new("tar")
            .arg("-xmf")
            .arg(archive)
            .current_dir(&scratch),
    );
    let unpacked = scratch.path().join(name);

    check_dependent(&format!("path = {unpacked:?}\n"));
    check_dependent(&format!("git = \"file://{}\"\n", repository().display()));

    // The C library, as on a target whose default linker is GNU ld.
    let mut build = cargo(&unpacked, "rustc");
    build.args(["--lib", "--features", "capi", "--"]);
    if cfg!(target_arch = "x86_64") {
        build.args(["-Clinker-features=-lld", "-Clink-self-contained=-linker"]);
    }
    process::output(&mut build);
    let library = scratch.path().join("libjournalkit.so.0");
    fs::copy(outside_target().join("debug/libjournalkit.so"), &library).unwrap();
    assert_exports(&symbols("-D --defined-only", &library), &expected_exports());
    let headers = format!("-I{}/include/journalkit", unpacked.display());
    let program = Program::build(
        "capi-tests/count.c",
        &[headers, library.display().to_string()],
    );
    let output = count_sample(plain(&program.path).env("LD_LIBRARY_PATH", scratch.path()));
    assert_eq!(output, sample_through("libjournalkit.so.0"));
}

#[test]
fn the_systemd_crate_builds_through_our_libsystemd_pc() {
    let project = project("systemd-crate", "");
    let run_on = |route: Route| {
        let mut build = cargo(project.path(), "build");
        if route != Route::Stock {
            build.env("PKG_CONFIG_PATH", installed("lib/journalkit/pkgconfig"));
        }
        process::output(&mut build);
        let program = outside_target().join("debug/systemd-crate-reader");
        assert_eq!(
            needed(&program).contains(&"libjournalkit.so.0".into()),
            route != Route::Stock
        );
        route.run(|settings| {
            let mut env = Command::new("env");
            env.args(settings).arg(&program).arg(fixtures::sample());
            env
        })
    };
    let stock = run_on(Route::Stock);
    assert_eq!(stock.matches("\"MESSAGE\"").count(), rig::sample_entries());
    // Cargo drops pkg-config's rpath, so the loader has to be told where we are.
    rig::assert_same_lines("the systemd crate", &stock, &run_on(Route::LibraryPath));
}
