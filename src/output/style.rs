//! journalctl's colours.

/// How many colours a terminal is to be sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Colors {
    /// No escape sequences at all.
    #[default]
    Off,
    /// The basic 16.
    Basic,
    /// 256, each after its nearest basic colour in case the terminal has only those.
    Indexed,
    /// 256, with no such precaution.
    Full,
}

/// The escape sequences that start each style. All are empty by default.
///
/// ```
/// use journalkit::output::{Colors, Palette};
/// let palette = Palette::new(Colors::Basic, true);
/// println!("{}important{}", palette.bold, palette.normal);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the name of a style")]
pub struct Palette {
    pub normal: &'static str,
    pub bold: &'static str,
    pub underline: &'static str,
    pub red: &'static str,
    pub yellow: &'static str,
    pub green: &'static str,
    pub blue: &'static str,
    pub bold_blue: &'static str,
    pub grey: &'static str,
}

/// The sequences around a message, and before the part of it that a search found.
#[derive(Clone, Copy, Default)]
pub(super) struct Ink {
    pub on: &'static [u8],
    pub off: &'static [u8],
    pub found: &'static [u8],
}

impl Palette {
    /// The palette for a terminal. The Linux console cannot underline.
    pub fn new(colors: Colors, underlines: bool) -> Self {
        let (yellow, grey) = match colors {
            Colors::Off => return Self::default(),
            Colors::Basic => ("\x1b[0;1;33m", "\x1b[0;90m"),
            Colors::Indexed => (
                "\x1b[0;1;33m\x1b[0;1;38:5:185m",
                "\x1b[0;90m\x1b[0;38:5:245m",
            ),
            Colors::Full => ("\x1b[0;1;38:5:185m", "\x1b[0;38:5:245m"),
        };
        Self {
            normal: "\x1b[0m",
            bold: "\x1b[0;1;39m",
            underline: if underlines { "\x1b[0;4m" } else { "" },
            red: "\x1b[0;1;31m",
            yellow,
            green: "\x1b[0;32m",
            blue: "\x1b[0;34m",
            bold_blue: "\x1b[0;1;34m",
            grey,
        }
    }

    pub(super) fn is_on(&self) -> bool {
        !self.normal.is_empty()
    }

    /// How to print a message with this `PRIORITY`.
    pub(super) fn ink(&self, priority: Option<&[u8]>, is_audit: bool) -> Ink {
        let (on, found) = match priority {
            Some([b'0'..=b'3']) => (self.red, self.bold),
            Some(b"4") => (self.yellow, self.bold),
            Some(b"5") => (self.bold, self.red),
            Some(b"7") => (self.grey, self.red),
            _ if is_audit => ("", ""),
            _ => return Ink::default(),
        };
        Ink {
            on: if is_audit { self.blue } else { on }.as_bytes(),
            off: self.normal.as_bytes(),
            found: found.as_bytes(),
        }
    }
}
