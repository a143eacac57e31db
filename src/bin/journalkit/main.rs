//! The `journalkit` command: journalctl's options and output.

mod access;
mod cursor_file;
mod explore;
mod explore_chart;
mod explore_json;
mod explore_screen;
mod getopt;
mod header;
mod interruption;
mod listing;
mod manual;
mod matches;
mod options;
mod query;
mod runs;
mod show;
mod system;
mod terminal;
mod time;
mod units;
mod vacuum;
mod values;
mod verify;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::FromArgMatches;

use options::{Action, Options};

/// Prints one line to standard error. Names in it are untrusted, so it is made safe.
fn warn(message: impl std::fmt::Display) {
    let message = message.to_string();
    let line = format!(
        "journalkit: {}\n",
        journalkit::output::terminal_safe(message.as_bytes())
    );
    let _ = std::io::stderr().write_all(line.as_bytes());
}

fn main() -> ExitCode {
    system::die_with_pipe();
    let status = run().unwrap_or_else(|error| {
        warn(format_args!("{error:#}"));
        ExitCode::FAILURE
    });
    terminal::wait_for_pager();
    status
}

fn run() -> Result<ExitCode> {
    let command = options::command();
    let arguments = getopt::normalize(&command, std::env::args_os());
    let parsed = match command.try_get_matches_from(arguments) {
        Ok(parsed) => parsed,
        Err(outcome) => {
            outcome.print()?;
            return Ok(ExitCode::from(u8::from(outcome.use_stderr())));
        }
    };
    if let Some(parsed) = parsed.subcommand_matches(explore::NAME) {
        explore::run(&explore::Options::from_arg_matches(parsed)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut options = Options::from_arg_matches(&parsed)?;
    let action = options.settle(&parsed)?;
    let options = &options;
    match action {
        Action::Show => return show::run(options),
        Action::Verify => return verify::run(options),
        Action::FieldNames => listing::field_names(options),
        Action::FieldValues => listing::field_values(options),
        Action::Boots => listing::boots(options),
        Action::Invocations => listing::invocations(options),
        Action::Namespaces => listing::namespaces(options),
        Action::Catalog { in_full } => listing::catalog(options, in_full),
        Action::DiskUsage => listing::disk_usage(options),
        Action::NewId => listing::new_id(),
        Action::Modes => listing::modes(),
        Action::Facilities => listing::facilities(options),
        Action::Header => header::run(options),
        Action::Vacuum => vacuum::run(options),
        Action::Generate(kind) => manual::generate(kind),
        Action::Refused(option) => {
            bail!(
                "--{option} is not supported, since journalkit only reads files: use journalctl --{option}"
            )
        }
    }?;
    Ok(ExitCode::SUCCESS)
}
