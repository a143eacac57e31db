//! Lays a message out in lines: cleaned, indented, coloured and, if need be, shortened.

use std::ops::Range;

use super::push;
use super::style::Ink;
use crate::format::before_nul;

/// When lines are shortened, a message ends after this many lines or bytes.
const MOST_LINES: usize = 3;
pub(super) const LONG_VALUE: usize = 300;
const TAB_WIDTH: usize = 8;
const ESCAPE: u8 = 0x1b;

/// The length of the colour or operating system command at the start of `text`.
fn decoration_length(text: &[u8]) -> Option<usize> {
    let body = |allowed: fn(&u8) -> bool| 2 + text[2..].iter().take_while(|b| allowed(b)).count();
    match text {
        [ESCAPE, b'[', ..] => {
            let end = body(|byte| matches!(byte, b'0'..=b';' | 0));
            (text.get(end) == Some(&b'm')).then_some(end + 1)
        }
        [ESCAPE, b']', ..] => {
            let end = body(|byte| matches!(byte, b' '..=b'~'));
            match text[end..] {
                [0x07, ..] => Some(end + 1),
                [ESCAPE, b'\\', ..] => Some(end + 2),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Drops colours, links and carriage returns at line ends, and turns tabs into spaces. `found`
/// moves with the tabs.
pub(super) fn clean(message: &[u8], found: &mut Range<usize>) -> Vec<u8> {
    let mut cleaned = Vec::with_capacity(message.len());
    let original = found.clone();
    let mut at = 0;
    while let Some(&byte) = message.get(at) {
        let rest = &message[at..];
        at += match byte {
            b'\t' => {
                cleaned.extend([b' '; TAB_WIDTH]);
                found.start += usize::from(at < original.start) * (TAB_WIDTH - 1);
                found.end += usize::from(at < original.end) * (TAB_WIDTH - 1);
                1
            }
            b'\r' => {
                let returns = rest.iter().take_while(|&&byte| byte == b'\r').count();
                if !matches!(rest.get(returns), None | Some(b'\n')) {
                    cleaned.extend(&rest[..returns]);
                }
                returns
            }
            ESCAPE => decoration_length(rest).unwrap_or_else(|| {
                let kept = &rest[..rest.len().min(2)];
                cleaned.extend(kept);
                kept.len()
            }),
            _ => {
                cleaned.push(byte);
                1
            }
        };
    }
    cleaned
}

#[derive(Default)]
pub(super) struct Layout {
    /// The columns taken by what precedes the first line.
    pub indent: usize,
    pub columns: Option<usize>,
    pub ascii: bool,
    pub ink: Ink,
    pub found: Range<usize>,
}

impl Layout {
    pub fn push(&self, out: &mut Vec<u8>, message: &[u8]) {
        let Ink { on, off, found } = self.ink;
        if message.is_empty() {
            out.push(b'\n');
        }
        let mut start = 0;
        for number in 1.. {
            let Some(rest) = message.get(start..).filter(|rest| !rest.is_empty()) else {
                return;
            };
            let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
            let next = start + line.len() + 1;
            let indent = if number == 1 { 0 } else { self.indent };
            let is_last = number == MOST_LINES || next >= LONG_VALUE;
            let is_too_much = |&columns: &usize| is_last || self.indent + line.len() + 1 >= columns;
            if let Some(columns) = self.columns.filter(is_too_much) {
                match columns.checked_sub(self.indent) {
                    Some(room @ 3..) => {
                        out.resize(out.len() + indent, b' ');
                        push(
                            out,
                            [on, self.shorten(line, room, is_last).as_bytes(), off, b"\n"],
                        );
                    }
                    _ => out.extend(b"...\n"),
                }
                if is_last {
                    return;
                }
            } else {
                out.resize(out.len() + indent, b' ');
                // journalctl counts the match from the start of the message on every line.
                if (start..line.len()).contains(&self.found.start) {
                    let (before, rest) = line.split_at(self.found.start);
                    let (hit, after) = rest.split_at(self.found.len().min(rest.len()));
                    push(out, [on, before_nul(before), found, before_nul(hit)]);
                    if !after.is_empty() {
                        push(out, [on, before_nul(after)]);
                    }
                } else {
                    push(out, [on, before_nul(line)]);
                }
                push(out, [off, b"\n"]);
            }
            start = next;
        }
    }

    /// Fits a printable line into `room` columns. Only the last one shown loses its end.
    fn shorten(&self, line: &[u8], room: usize, is_last: bool) -> String {
        let line = String::from_utf8_lossy(line);
        let percent = if is_last { 100 } else { 90 };
        if room > line.len() + 3 {
            return format!("{line}...");
        } else if line.is_ascii() {
            if line.len() <= room {
                return line.into();
            }
            let (dots, kept) = if self.ascii {
                ("...", room - 3)
            } else {
                ("…", room - 1)
            };
            let head = (kept * percent + 50) / 100;
            return [&line[..head], dots, &line[line.len() - (kept - head)..]].concat();
        }
        let mut used = 0;
        let mut fitting = |chars: &mut dyn Iterator<Item = char>, limit: usize| -> usize {
            let fits = |&c: &char| {
                used + width(c) <= limit && {
                    used += width(c);
                    true
                }
            };
            chars.take_while(fits).map(char::len_utf8).sum()
        };
        let (head, rest) = line.split_at(fitting(&mut line.chars(), (room - 1) * percent / 100));
        let tail = &rest[rest.len() - fitting(&mut rest.chars().rev(), room)..];
        if tail.len() == rest.len() {
            return line.into();
        }
        let (mut head, mut tail) = (head.chars(), tail.chars());
        if used == room && tail.next().is_none() {
            head.next_back();
        }
        [head.as_str(), "…", tail.as_str()].concat()
    }
}

/// The columns that journalctl allows a character: two for East Asian scripts and early emoji.
fn width(c: char) -> usize {
    1 + usize::from(matches!(u32::from(c),
        0x1100..=0x115f | 0x2329..=0x232a | 0x2e80..=0x303e | 0x3041..=0x4dbf | 0x4e00..=0xa4c6
        | 0xa960..=0xa97c | 0xac00..=0xd7a3 | 0xf900..=0xfaff | 0xfe10..=0xfe19 | 0xfe30..=0xfe6b
        | 0xff01..=0xff60 | 0xffe0..=0xffe6 | 0x1b000..=0x1b001 | 0x1f200..=0x1f251
        | 0x1f300..=0x1f567 | 0x20000..=0x3fffd))
}
