//! The mode that prints values alone.

use std::ops::Range;

use crate::Result;
use crate::file::JournalFile;
use crate::format::check_field_name;
use crate::output::formatter::{Formatter, value};
use crate::output::push;
use crate::output::style::Ink;

#[inline(always)]
fn push_line(out: &mut Vec<u8>, value: &[u8], ink: Ink, found: Option<&Range<usize>>) {
    match found {
        _ if ink.on.is_empty() => push(out, [value, b"\n"]),
        None => push(out, [ink.on, value, ink.off, b"\n"]),
        Some(found) => {
            let (rest, after) = value.split_at(found.end.min(value.len()));
            let (before, hit) = rest.split_at(found.start.min(rest.len()));
            push(out, [ink.on, before, ink.found, hit]);
            push(out, [ink.on, after, ink.off, b"\n"]);
        }
    }
}

impl Formatter {
    pub(super) fn cat(
        &mut self,
        file: &JournalFile,
        found: Range<usize>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let Self { format, row, .. } = self;
        let ink = match format.palette.is_on() {
            true => format.palette.ink(value(row, file, b"PRIORITY")?, false),
            false => Ink::default(),
        };
        if format.fields.is_empty()
            && let Some(message) = value(row, file, b"MESSAGE")?
        {
            push_line(out, message, ink, Some(&found));
        }
        for name in &format.fields {
            check_field_name(name.as_bytes())?;
            if let Some(value) = value(row, file, name.as_bytes())? {
                push_line(out, value, ink, (name == "MESSAGE").then_some(&found));
            }
        }
        Ok(())
    }
}
