//! JSON as systemd writes it.

use super::text::{all_bytes, is_printable};
use super::{Mode, Palette, push};

/// Appends `text` as a JSON string. No control character is left unescaped.
///
/// ```
/// let mut json = Vec::new();
/// journalkit::output::push_json_string(&mut json, "a\"\x1b\n");
/// assert_eq!(json, br#""a\"\u001b\n""#);
/// ```
pub fn push_json_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    push_escaped(out, text.as_bytes());
    out.push(b'"');
}

/// Appends a field's value as journalctl does: a string if it is printable, else its bytes.
///
/// ```
/// let mut json = Vec::new();
/// journalkit::output::push_json_value(&mut json, b"\xff\0");
/// assert_eq!(json, b"[255,0]");
/// ```
pub fn push_json_value(out: &mut Vec<u8>, value: &[u8]) {
    Style::default().value(out, &Json::Bytes(value), 0);
}

#[inline(always)]
fn needs_no_escape(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\')
}

/// `text` is UTF-8.
fn push_escaped(out: &mut Vec<u8>, mut text: &[u8]) {
    loop {
        let run = text
            .iter()
            .take_while(|&&byte| needs_no_escape(byte))
            .count();
        out.extend_from_slice(&text[..run]);
        text = match text[run..] {
            [] => return,
            [0xc2, code @ 0x80..=0x9f, ref rest @ ..] | [code @ ..0x80, ref rest @ ..] => {
                match code {
                    b'"' | b'\\' => out.extend([b'\\', code]),
                    b'\n' => out.extend(br"\n"),
                    b'\t' => out.extend(br"\t"),
                    _ => out.extend(format!("\\u{code:04x}").bytes()),
                }
                rest
            }
            [byte, ref rest @ ..] => {
                out.push(byte);
                rest
            }
        };
    }
}

/// A JSON document, to be printed in one of the JSON modes.
///
/// ```
/// use journalkit::output::{Json, Mode, Palette};
///
/// let mut out = Vec::new();
/// Json::Object(vec![(b"n", Json::Number(1))]).print(&mut out, Mode::JsonSse, Palette::default());
/// assert_eq!(out, b"data: {\"n\":1}\n\n");
/// ```
#[derive(Clone, Debug)]
pub enum Json<'a> {
    /// `null`.
    Null,
    /// An integer.
    Number(i128),
    /// A string if the bytes are printable, else an array of numbers.
    Bytes(&'a [u8]),
    /// An array.
    Array(Vec<Json<'a>>),
    /// An object. Its names are UTF-8.
    Object(Vec<(&'a [u8], Json<'a>)>),
}

impl Json<'_> {
    /// Appends the document, with the framing and line end of `mode`.
    pub fn print(&self, out: &mut Vec<u8>, mode: Mode, palette: Palette) {
        let style = Style { mode, palette };
        let (before, after) = style.frame();
        out.extend_from_slice(before);
        style.value(out, self, 0);
        out.extend_from_slice(after);
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Style {
    pub mode: Mode,
    pub palette: Palette,
}

impl Style {
    /// What goes before and after a document.
    pub fn frame(&self) -> (&'static [u8], &'static [u8]) {
        match self.mode {
            Mode::JsonSse => (b"data: ", b"\n\n"),
            Mode::JsonSeq => (b"\x1e", b"\n"),
            _ => (b"", b"\n"),
        }
    }

    #[inline]
    pub fn new_line(&self, out: &mut Vec<u8>, depth: usize) {
        if self.mode == Mode::JsonPretty {
            out.push(b'\n');
            out.resize(out.len() + depth, b'\t');
        }
    }

    #[inline(always)]
    fn colored(&self, out: &mut Vec<u8>, color: &str, text: impl FnOnce(&mut Vec<u8>)) {
        if !color.is_empty() {
            out.extend_from_slice(color.as_bytes());
        }
        text(out);
        if !color.is_empty() {
            out.extend_from_slice(self.palette.normal.as_bytes());
        }
    }

    #[inline(always)]
    pub fn string(&self, out: &mut Vec<u8>, text: impl FnOnce(&mut Vec<u8>)) {
        out.push(b'"');
        self.colored(out, self.palette.green, text);
        out.push(b'"');
    }

    #[inline(always)]
    pub fn colon(&self, out: &mut Vec<u8>) {
        match self.mode {
            Mode::JsonPretty => out.extend_from_slice(b" : "),
            _ => out.push(b':'),
        }
    }

    fn number(&self, out: &mut Vec<u8>, number: impl itoa::Integer) {
        self.colored(out, self.palette.bold_blue, |out| {
            push(out, [itoa::Buffer::new().format(number).as_bytes()]);
        });
    }

    fn list<T>(
        &self,
        out: &mut Vec<u8>,
        [open, close]: [u8; 2],
        items: &[T],
        depth: usize,
        item: impl Fn(&mut Vec<u8>, &T),
    ) {
        out.push(open);
        for (index, each) in items.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            self.new_line(out, depth + 1);
            item(out, each);
        }
        if !items.is_empty() {
            self.new_line(out, depth);
        }
        out.push(close);
    }

    pub fn value(&self, out: &mut Vec<u8>, value: &Json, depth: usize) {
        match value {
            Json::Null => self.colored(out, self.palette.bold, |out| out.extend(b"null")),
            Json::Number(number) => self.number(out, *number),
            Json::Bytes(text) if all_bytes(text, needs_no_escape) => {
                self.string(out, |out| out.extend_from_slice(text));
            }
            Json::Bytes(text) if is_printable(text) => {
                self.string(out, |out| push_escaped(out, text));
            }
            Json::Bytes(bytes) => {
                self.list(out, *b"[]", bytes, depth, |out, &byte| {
                    self.number(out, byte)
                });
            }
            Json::Array(items) => {
                self.list(out, *b"[]", items, depth, |out, item| {
                    self.value(out, item, depth + 1)
                });
            }
            Json::Object(members) => {
                self.list(out, *b"{}", members, depth, |out, (name, value)| {
                    self.string(out, |out| push_escaped(out, name));
                    self.colon(out);
                    self.value(out, value, depth + 1);
                })
            }
        }
    }
}
