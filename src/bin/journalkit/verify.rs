//! `--verify`. The verdicts go to standard error, as journalctl's do.

use std::io::Write;
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use journalkit::output::{terminal_safe, timestamp};
use journalkit::{Header, NoticeKind, VerificationKey, Verified, Verifier};

use crate::access::is_denial;
use crate::options::Options;

/// A run that is over sooner needs no progress bar.
const PATIENCE: Duration = Duration::from_millis(200);

fn seal_notes(header: &Header, verified: &Verified, utc: bool) -> String {
    let mut notes = match verified.span.zip(verified.sealed_until) {
        _ if header.compatible_flags & Header::SEALED == 0 => {
            return "=> The file is not sealed.\n".into();
        }
        Some(((first, _), until)) if verified.unsealed_entries < verified.entries => {
            let [from, to] = [first, until].map(|time| timestamp(time, utc));
            format!(
                "=> Validated from {from} to {to}, final {} entries not sealed.\n",
                verified.unsealed_entries
            )
        }
        _ => format!(
            "=> No sealing yet, {} entries not sealed.\n",
            verified.unsealed_entries
        ),
    };
    if header.compatible_flags & Header::SEALED_CONTINUOUS == 0 {
        notes += "=> Its journald did not seal idle epochs, so the removal of whole epochs would not show.\n";
    }
    notes
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let quiet = options.output.quiet;
    let key = options
        .actions
        .verify_key
        .as_deref()
        .map(str::parse::<VerificationKey>)
        .transpose()?;
    let reader = options.open()?;

    let bar = if quiet {
        ProgressBar::hidden()
    } else {
        ProgressBar::no_length()
    };
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% of {total_bytes}")?;
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    let start = Instant::now();
    let progress = |done, total| {
        if start.elapsed() > PATIENCE {
            bar.set_length(total);
            bar.set_position(done);
        }
        ControlFlow::Continue(())
    };
    let say = |text: String| {
        let write = || drop(std::io::stderr().write_all(text.as_bytes()));
        if bar.length().is_some() {
            bar.suspend(write)
        } else {
            write()
        }
    };
    let name = |path: &Path| {
        terminal_safe(options.query.source.full_path(path).as_os_str().as_bytes()).into_owned()
    };
    let mut has_failed = false;
    let mut fail = |path: &Path, cause: &str| {
        has_failed = true;
        say(format!("FAIL: {}: {cause}\n", name(path)));
    };

    for notice in reader.notices() {
        if notice.kind() == NoticeKind::Skipped && !is_denial(notice.errno()) {
            fail(notice.path(), notice.message());
        }
    }
    let mut headers = reader.headers().into_iter().map(|(_, header)| header);
    let verifier = Verifier::default()
        .key(key.as_ref())
        .strict_index(options.actions.verify_index);
    verifier.progress(&progress).verify_all(&reader, |path, outcome| match (outcome, headers.next()) {
        (Err(error), _) => {
            let place = error.offset().map(|offset| format!(" at offset {offset:#x}"));
            fail(&path, &format!("{}{}", error.cause(), place.unwrap_or_default()));
        }
        (Ok(_), Some(header)) if header.compatible_flags & Header::SEALED != 0 && key.is_none() => {
            fail(&path, "the structure is intact, but the file is sealed: give its key with --verify-key");
        }
        (Ok(_), _) if quiet => {}
        (Ok(verified), header) => {
            let notes = header.filter(|_| key.is_some()).map(|header| seal_notes(&header, &verified, options.output.utc));
            say(format!("PASS: {}\n{}", name(&path), notes.unwrap_or_default()));
        }
    });
    Ok(ExitCode::from(u8::from(has_failed)))
}
