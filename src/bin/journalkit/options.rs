//! The command line. The help, the manual page and the completions are all made from it.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Parser, ValueHint};
use journalkit::output::Mode;

use crate::query::Query;
use crate::runs::Choice;
use crate::{manual, time, values};

const DEFAULT_LINES: u64 = 10;
const PAGER_END_LINES: u64 = 1000;

/// The options, and the `explore` subcommand.
pub fn command() -> clap::Command {
    use clap::CommandFactory;
    Options::command().subcommand(crate::explore::Options::command())
}

/// Read systemd journals, with journalctl's options and output
#[derive(Parser)]
#[command(
    name = "journalkit",
    version,
    args_override_self = true,
    infer_long_args = true
)]
#[command(after_help = manual::after_help(), disable_help_flag = true)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub struct Options {
    #[command(flatten)]
    pub query: Query,
    #[command(flatten)]
    pub search: SearchArgs,
    #[command(flatten)]
    pub position: PositionArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub actions: ActionArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Matches")]
pub struct SearchArgs {
    /// Messages that fit a PCRE2 pattern; case counts if it has a capital
    #[arg(short, long, value_name = "PATTERN")]
    pub grep: Option<String>,
    /// Say whether case counts in --grep
    #[arg(long, value_name = "BOOL", value_parser = values::boolean, hide_short_help = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "yes")]
    pub case_sensitive: Option<bool>,
    /// Hide this syslog identifier in the short modes; repeatable
    #[arg(short = 'T', long, value_name = "NAME", hide_short_help = true)]
    pub exclude_identifier: Vec<OsString>,
}

#[derive(Args)]
#[command(next_help_heading = "Position")]
pub struct PositionArgs {
    /// The last N entries (10 if bare), the first with +N, or all
    #[arg(short = 'n', long, value_name = "N", value_parser = Lines::parse)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "10")]
    pub lines: Option<Lines>,
    /// Newest first
    #[arg(short, long)]
    pub reverse: bool,
    /// Keep printing new entries
    #[arg(short, long)]
    pub follow: bool,
    /// Print all entries, even with --follow
    #[arg(long, hide_short_help = true)]
    pub no_tail: bool,
    /// Open the pager at the end of the last 1000 entries
    #[arg(short = 'e', long, hide_short_help = true)]
    pub pager_end: bool,
    /// Start at the entry with this cursor
    #[arg(short, long, hide_short_help = true)]
    pub cursor: Option<String>,
    /// Start after the entry with this cursor
    #[arg(long, value_name = "CURSOR", hide_short_help = true)]
    pub after_cursor: Option<String>,
    /// Start after the cursor in a file, and save the last one there
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub cursor_file: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// short, short-iso, verbose, json, export, cat...; "help" lists all
    #[arg(short, long, value_name = "MODE", value_parser = mode_names(), hide_possible_values = true)]
    output: Vec<String>,
    /// Only these fields, in the verbose, export, JSON and cat modes
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        hide_short_help = true
    )]
    pub output_fields: Vec<String>,
    /// Print the number of entries instead
    #[arg(long)]
    pub count: bool,
    /// Print long and unprintable values as they are
    #[arg(short, long)]
    pub all: bool,
    /// Add explanations from the message catalog
    #[arg(short = 'x', long)]
    pub catalog: bool,
    /// Print times in UTC
    #[arg(long)]
    pub utc: bool,
    /// Leave out the host name
    #[arg(short = 'W', long, hide_short_help = true)]
    pub no_hostname: bool,
    /// Shorten lines to the terminal's width
    #[arg(long, hide_short_help = true)]
    pub no_full: bool,
    /// Undo --no-full
    #[arg(short = 'l', long, overrides_with = "no_full", hide_short_help = true)]
    full: bool,
    /// Print only the first line of each message
    #[arg(long, hide_short_help = true)]
    pub truncate_newline: bool,
    /// End with the cursor of the last entry
    #[arg(long, hide_short_help = true)]
    pub show_cursor: bool,
    /// Leave out boot markers, table headings and hints
    #[arg(short, long, hide_short_help = true)]
    pub quiet: bool,
    /// Do not start a pager
    #[arg(long)]
    pub no_pager: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Instead of printing entries")]
pub struct ActionArgs {
    /// List the names of all fields
    #[arg(short = 'N', long)]
    fields: bool,
    /// List the values of a field
    #[arg(short = 'F', long)]
    pub field: Option<String>,
    /// List the boots
    #[arg(long)]
    list_boots: bool,
    /// List the runs of the unit given with -u
    #[arg(long, hide_short_help = true)]
    list_invocations: bool,
    /// List this machine's journal namespaces
    #[arg(long, hide_short_help = true)]
    list_namespaces: bool,
    /// List the message catalog, or the message IDs given as arguments
    #[arg(long, hide_short_help = true)]
    list_catalog: bool,
    /// The same with the full texts
    #[arg(long, hide_short_help = true)]
    dump_catalog: bool,
    /// Print each file's header
    #[arg(long, hide_short_help = true)]
    header: bool,
    /// Print the space that the files take
    #[arg(long, hide_short_help = true)]
    disk_usage: bool,
    /// Check the files for damage
    #[arg(long)]
    verify: bool,
    /// Also check the seals, with the key from journalctl --setup-keys
    #[arg(long, value_name = "KEY", hide_short_help = true)]
    pub verify_key: Option<String>,
    /// Also check that the indexes are exact; for files that nobody is writing
    #[arg(long, hide_short_help = true)]
    pub verify_index: bool,
    /// Delete the oldest archives until each directory is below this size
    #[arg(long, value_name = "SIZE", value_parser = values::size, hide_short_help = true)]
    pub vacuum_size: Option<u64>,
    /// Delete the oldest archives until each directory has this many files
    #[arg(long, value_name = "N", value_parser = values::integer::<u64>, hide_short_help = true)]
    pub vacuum_files: Option<u64>,
    /// Delete the archives that begin longer ago than this
    #[arg(long, value_name = "SPAN", value_parser = time::span, hide_short_help = true)]
    pub vacuum_time: Option<u64>,
    /// Print a new random ID
    #[arg(long, hide_short_help = true)]
    new_id128: bool,
    /// Print the manual page, or completions for a shell
    #[arg(long, value_name = "WHAT", hide_short_help = true)]
    generate: Option<manual::Kind>,
    /// Print the common options
    #[arg(short, long, action = clap::ArgAction::HelpShort)]
    help: (),
    /// Print all options
    #[arg(long, action = clap::ArgAction::HelpLong)]
    help_all: (),
    #[command(flatten)]
    refused: RefusedArgs,
}

/// journalctl's options that need a daemon, or change the system.
#[derive(Args)]
struct RefusedArgs {
    #[arg(long, hide = true)]
    sync: bool,
    #[arg(long, hide = true)]
    flush: bool,
    #[arg(long, hide = true)]
    rotate: bool,
    #[arg(long, hide = true)]
    relinquish_var: bool,
    #[arg(long, hide = true)]
    smart_relinquish_var: bool,
    #[arg(long, hide = true)]
    setup_keys: bool,
    #[arg(long, hide = true)]
    update_catalog: bool,
    #[arg(long, hide = true, short = 'M')]
    machine: Option<OsString>,
    #[arg(long, hide = true)]
    image: Option<OsString>,
    #[arg(long, hide = true, value_parser = values::boolean)]
    synchronize_on_exit: Option<bool>,
    // These three only modify the ones above.
    #[arg(long, hide = true)]
    image_policy: Option<OsString>,
    #[arg(long, hide = true, value_parser = time::span)]
    interval: Option<u64>,
    #[arg(long, hide = true)]
    force: bool,
}

impl RefusedArgs {
    fn first(&self) -> Option<&'static str> {
        let options = [
            ("sync", self.sync),
            ("flush", self.flush),
            ("rotate", self.rotate),
            ("relinquish-var", self.relinquish_var),
            ("smart-relinquish-var", self.smart_relinquish_var),
            ("setup-keys", self.setup_keys),
            ("update-catalog", self.update_catalog),
            ("machine", self.machine.is_some()),
            ("image", self.image.is_some()),
            (
                "synchronize-on-exit",
                self.synchronize_on_exit == Some(true),
            ),
        ];
        options
            .into_iter()
            .find_map(|(name, is_given)| is_given.then_some(name))
    }
}

fn mode_names() -> PossibleValuesParser {
    let names = Mode::NAMED.iter().map(|(name, _)| PossibleValue::new(name));
    PossibleValuesParser::new(names.chain([PossibleValue::new("help").hide(true)]))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lines {
    All,
    First(u64),
    Last(u64),
}

impl Lines {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let count = |text| u64::try_from(values::integer::<i32>(text)?).or(Err("it is negative"));
        match text.strip_prefix('+') {
            _ if text == "all" => Ok(Self::All),
            Some(text) => count(text).map(Self::First),
            None => count(text).map(Self::Last),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Show,
    FieldNames,
    FieldValues,
    Boots,
    Invocations,
    Namespaces,
    Catalog { in_full: bool },
    Header,
    DiskUsage,
    Verify,
    Vacuum,
    NewId,
    Modes,
    Facilities,
    Generate(manual::Kind),
    Refused(&'static str),
}

/// The last of these on the command line decides.
const ACTIONS: [(&str, Action); 16] = [
    ("fields", Action::FieldNames),
    ("field", Action::FieldValues),
    ("list_boots", Action::Boots),
    ("list_invocations", Action::Invocations),
    ("list_namespaces", Action::Namespaces),
    ("list_catalog", Action::Catalog { in_full: false }),
    ("dump_catalog", Action::Catalog { in_full: true }),
    ("header", Action::Header),
    ("disk_usage", Action::DiskUsage),
    ("verify", Action::Verify),
    ("verify_key", Action::Verify),
    ("verify_index", Action::Verify),
    ("vacuum_size", Action::Vacuum),
    ("vacuum_files", Action::Vacuum),
    ("vacuum_time", Action::Vacuum),
    ("new_id128", Action::NewId),
];

impl OutputArgs {
    fn modes(&self) -> impl Iterator<Item = Mode> {
        let named = |name: &String| Mode::NAMED.into_iter().find(|(known, _)| known == name);
        self.output.iter().filter_map(named).map(|(_, mode)| mode)
    }

    pub fn mode(&self) -> Mode {
        self.modes().last().unwrap_or_default()
    }
}

impl PositionArgs {
    pub fn limit(&self) -> Option<u64> {
        match self.lines? {
            Lines::All => None,
            Lines::First(count) | Lines::Last(count) => Some(count),
        }
    }

    /// How many of `--cursor`, `--after-cursor` and `--cursor-file` were given.
    pub fn cursors(&self) -> usize {
        usize::from(self.cursor.is_some())
            + usize::from(self.after_cursor.is_some())
            + usize::from(self.cursor_file.is_some())
    }
}

impl Options {
    /// Fills in what the options imply, refuses what contradicts, and says what is to be done.
    pub fn settle(&mut self, parsed: &ArgMatches) -> Result<Action> {
        if self.output.output.iter().any(|name| name == "help") {
            return Ok(Action::Modes);
        } else if self
            .query
            .matches
            .facility
            .iter()
            .any(|name| name == "help")
        {
            return Ok(Action::Facilities);
        } else if let Some(kind) = self.actions.generate {
            return Ok(Action::Generate(kind));
        } else if let Some(option) = self.actions.refused.first() {
            return Ok(Action::Refused(option));
        }
        let given = ACTIONS
            .iter()
            .filter(|(id, _)| parsed.value_source(id) == Some(ValueSource::CommandLine));
        let action = given
            .max_by_key(|(id, _)| parsed.index_of(id))
            .map_or(Action::Show, |&(_, action)| action);
        if matches!(action, Action::FieldNames | Action::FieldValues) {
            ensure!(
                !self.limits_entries(),
                "-F and -N list the whole journal, and take no option that selects entries"
            );
        }
        self.fill_in();
        self.check(action)?;
        // How far back the last N matches lie is unknown, so they come newest first.
        let position = &mut self.position;
        position.reverse |= self.search.grep.is_some()
            && matches!(position.lines, Some(Lines::Last(_)))
            && !position.follow;
        Ok(action)
    }

    fn limits_entries(&self) -> bool {
        let Self { query, search, .. } = self;
        let matches = &query.matches;
        let lists = [
            &matches.unit,
            &matches.user_unit,
            &matches.identifier,
            &search.exclude_identifier,
        ];
        lists.iter().any(|list| !list.is_empty())
            || query.boot().or(query.invocation()).is_some()
            || query.time.since.or(query.time.until).is_some()
            || matches.dmesg
            || matches.priority.is_some()
            || matches.facility.iter().any(|name| !name.is_empty())
            || search.grep.is_some()
            || self.position.cursors() > 0
    }

    fn fill_in(&mut self) {
        let Self {
            query,
            position,
            output,
            ..
        } = self;
        let is_for_programs =
            |mode: Mode| mode.is_json() || matches!(mode, Mode::Export | Mode::Cat);
        output.quiet = output.quiet || output.modes().any(is_for_programs);
        if position.no_tail {
            position.lines = Some(Lines::All);
        } else if position.follow && query.time.since.is_none() {
            position.lines.get_or_insert(Lines::Last(DEFAULT_LINES));
        } else if position.pager_end {
            position.lines.get_or_insert(Lines::Last(PAGER_END_LINES));
        }
        if (position.follow || position.pager_end) && !query.source.merge {
            query.matches.boot.get_or_insert(Choice::LAST);
        }
    }

    fn check(&self, action: Action) -> Result<()> {
        let Self {
            query, position, ..
        } = self;
        query.check()?;
        ensure!(
            position.cursors() + usize::from(query.time.since.is_some()) <= 1,
            "give only one of --since, --cursor, --after-cursor and --cursor-file"
        );
        ensure!(
            !(position.follow && position.reverse),
            "--follow cannot be combined with --reverse"
        );
        ensure!(
            !(position.follow && self.output.count),
            "--follow cannot be combined with --count"
        );
        ensure!(
            !(query.source.merge && action == Action::Boots),
            "--list-boots cannot be combined with --merge"
        );
        if action == Action::Show {
            ensure!(
                !(matches!(position.lines, Some(Lines::First(_)))
                    && (position.reverse || position.follow)),
                "--lines=+N cannot be combined with --reverse or --follow"
            );
        } else if let Some(term) = query.matches.terms.first() {
            ensure!(
                matches!(action, Action::Catalog { .. }),
                "\"{}\" is out of place: matches apply only to printing entries",
                term.display()
            );
        }
        Ok(())
    }
}
