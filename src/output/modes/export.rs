//! The Journal Export Format.

use super::fields::visit_address;
use crate::Result;
use crate::file::JournalFile;
use crate::format::EntryObject;
use crate::output::text::{is_plain, is_printable};
use crate::output::{Format, Formatter, push};

fn push_field(_: &Format, out: &mut Vec<u8>, name: &[u8], value: &[u8]) {
    if is_plain(value) || is_printable(value) && !value.contains(&b'\n') {
        push(out, [name, b"=", value, b"\n"]);
    } else {
        let length = (value.len() as u64).to_le_bytes();
        push(out, [name, b"\n", &length, value, b"\n"]);
    }
}

impl Formatter {
    pub(super) fn export(
        &mut self,
        file: &JournalFile,
        entry: &EntryObject,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        visit_address(
            file,
            entry,
            #[inline(always)]
            |name, value| push(out, [name, b"=", value, b"\n"]),
        );
        self.push_fields(file, entry, push_field, out)?;
        out.push(b'\n');
        Ok(())
    }
}
