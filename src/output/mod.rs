//! Prints entries as journalctl does: export, JSON and text.
//!
//! ```
//! use journalkit::output::{Format, Formatter, Mode, Walk};
//!
//! let mut reader = journalkit::DirectoryReader::open("tests/fixtures/sample")?;
//! let mut lines = Vec::new();
//! let count = Formatter::new(Format::new(Mode::Json)).print(&mut reader, Walk::default(), &mut lines)?;
//! assert_eq!(lines.split_inclusive(|&byte| byte == b'\n').count() as u64, count);
//! # Ok::<(), journalkit::Error>(())
//! ```
//!
//! Times follow `TZ`. Month names and catalog texts follow the locale that the program has set with
//! `setlocale`, and are English otherwise.

mod clock;
mod explain;
mod fields;
mod formatter;
mod json;
mod lines;
mod memo;
mod pipeline;
mod short;
mod style;
mod text;

use std::ops::Range;
use std::sync::Arc;

pub use clock::timestamp;
pub use formatter::Formatter;
pub use json::{Json, push_json_string, push_json_value};
pub use pipeline::Walk;
pub use style::{Colors, Palette};
pub use text::{byte_size, is_printable, terminal_safe};

/// journalctl's output modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// One syslog-style line an entry.
    #[default]
    Short,
    /// With weekday, year and time zone.
    ShortFull,
    /// With an RFC 3339 time.
    ShortIso,
    /// With an RFC 3339 time in microseconds.
    ShortIsoPrecise,
    /// With microseconds.
    ShortPrecise,
    /// With the time since boot.
    ShortMonotonic,
    /// With the time since boot, and since the entry before.
    ShortDelta,
    /// With the seconds since the epoch.
    ShortUnix,
    /// Every field, for people.
    Verbose,
    /// Every field, in the binary-safe Journal Export Format.
    Export,
    /// One JSON object a line.
    Json,
    /// Indented JSON objects.
    JsonPretty,
    /// JSON objects as server-sent events.
    JsonSse,
    /// JSON objects as an RFC 7464 sequence.
    JsonSeq,
    /// The message alone, byte for byte.
    Cat,
    /// As `ShortFull`, with the unit in place of the identifier.
    WithUnit,
}

impl Mode {
    /// Every mode, with its name in `journalctl -o`.
    pub const NAMED: [(&str, Self); 16] = [
        ("short", Self::Short),
        ("short-full", Self::ShortFull),
        ("short-iso", Self::ShortIso),
        ("short-iso-precise", Self::ShortIsoPrecise),
        ("short-precise", Self::ShortPrecise),
        ("short-monotonic", Self::ShortMonotonic),
        ("short-delta", Self::ShortDelta),
        ("short-unix", Self::ShortUnix),
        ("verbose", Self::Verbose),
        ("export", Self::Export),
        ("json", Self::Json),
        ("json-pretty", Self::JsonPretty),
        ("json-sse", Self::JsonSse),
        ("json-seq", Self::JsonSeq),
        ("cat", Self::Cat),
        ("with-unit", Self::WithUnit),
    ];

    /// Whether this is one of the four JSON modes.
    pub fn is_json(self) -> bool {
        matches!(
            self,
            Self::Json | Self::JsonPretty | Self::JsonSse | Self::JsonSeq
        )
    }
}

/// Finds the first match in a message, or says why it cannot tell.
pub type Search = dyn Fn(&[u8]) -> Result<Option<Range<usize>>, String> + Send + Sync;

/// How entries are printed. The default is that of `journalctl -q` in a pipe.
///
/// ```
/// let mut format = journalkit::output::Format::new(journalkit::output::Mode::Export);
/// format.fields = vec!["MESSAGE".into(), "PRIORITY".into()];
/// ```
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Format {
    /// The output mode.
    pub mode: Mode,
    /// The only fields to print in the verbose, export, JSON and cat modes; all if empty.
    pub fields: Vec<String>,
    /// Print values whole and as they are, however long or unprintable. Unsafe for a terminal.
    pub all: bool,
    /// Shorten lines to this many columns, and long values to their size.
    pub columns: Option<usize>,
    /// Print times in UTC.
    pub utc: bool,
    /// Leave the host name out of the short modes.
    pub no_hostname: bool,
    /// Print only the first line of a message in the short modes.
    pub truncate_newline: bool,
    /// Leave entries with these syslog identifiers out of the short modes.
    pub hidden_identifiers: Vec<Vec<u8>>,
    /// Print a line wherever the boot changes.
    pub mark_boots: bool,
    /// Add the message catalog's explanations to the short and verbose modes.
    pub catalog: bool,
    /// Print only the entries whose message this finds something in.
    pub search: Option<Arc<Search>>,
    /// The colours.
    pub palette: Palette,
    /// Make terminal hyperlinks of documentation and configuration files.
    pub links: bool,
    /// Draw ellipses and margins in ASCII.
    pub ascii: bool,
    /// Escape control characters also where journalctl lets them through unasked: in unit names
    /// and in the values that catalog texts quote.
    pub for_terminal: bool,
}

impl Format {
    /// The default format in this mode.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            ..Self::default()
        }
    }

    /// Whether log text that journalctl would not check must be made safe.
    fn escapes(&self) -> bool {
        self.for_terminal && !self.all
    }
}

/// Appends all of `pieces`.
#[inline(always)]
fn push<const N: usize>(out: &mut Vec<u8>, pieces: [&[u8]; N]) {
    for piece in pieces {
        out.extend_from_slice(piece);
    }
}
