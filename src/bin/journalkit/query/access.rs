//! Says which files could not be opened, and which group would grant them.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};
use journalkit::{Notice, NoticeKind, Reader};

use crate::warn;

/// An ordinary user is denied every system file, and there can be hundreds.
const MOST_DENIALS_NAMED: usize = 3;

pub fn is_denial(errno: Option<i32>) -> bool {
    matches!(errno, Some(libc::EACCES | libc::EPERM))
}

/// The groups that may read `path`, by its mode and by its ACL.
fn reading_groups(path: &Path) -> Vec<u32> {
    const NAMED_GROUP: u8 = 0x08;
    const READ: u8 = 0x04;
    // Where the file is out of sight, a directory above it is the obstacle.
    let Some((path, metadata)) = path
        .ancestors()
        .find_map(|path| Some((path, path.metadata().ok()?)))
    else {
        return Vec::new();
    };
    let mut acl = [0; 1024];
    let size = rustix::fs::getxattr(path, "system.posix_acl_access", &mut acl).unwrap_or(0);
    let entries = acl.get(4..size).unwrap_or_default().as_chunks().0.iter();
    let named = entries.filter_map(|&[tag, _, rights, _, a, b, c, d]| {
        (tag == NAMED_GROUP && rights & READ != 0).then_some(u32::from_le_bytes([a, b, c, d]))
    });
    named
        .chain((metadata.mode() & 0o040 != 0).then_some(metadata.gid()))
        .collect()
}

pub fn remedy<'a>(paths: impl IntoIterator<Item = &'a Path>) -> String {
    let groups: BTreeSet<u32> = paths.into_iter().flat_map(reading_groups).collect();
    let name = |id: u32| match uzers::get_group_by_gid(id) {
        Some(group) => group.name().to_string_lossy().into_owned(),
        None => id.to_string(),
    };
    match Vec::from_iter(groups.into_iter().map(name)).join(" or ") {
        names if names.is_empty() => {
            "no group grants access (on most systems systemd-journal does): run as root".into()
        }
        names => format!("members of the group {names} have access"),
    }
}

/// Reports what happened while `reader` was opened, and has it report what happens later.
pub fn report(reader: &mut Reader, quiet: bool) -> Result<()> {
    let (denials, others): (Vec<_>, Vec<_>) = reader
        .notices()
        .into_iter()
        .partition(|notice| is_denial(notice.errno()));
    let mut named = BTreeSet::new();
    let mut tell = move |notice: &Notice| {
        // A file that is known to be damaged needs no second line for a value.
        if named.insert(notice.path().to_owned()) || notice.kind() != NoticeKind::UnreadableValue {
            warn(notice);
        }
    };
    others.iter().for_each(&mut tell);
    reader.on_notice(tell);
    let is_empty = reader.headers().is_empty();
    if denials.is_empty() {
        if is_empty && !quiet {
            warn("no journal files were found");
        }
        return Ok(());
    }
    let remedy = remedy(denials.iter().map(Notice::path));
    if is_empty || !quiet {
        denials.iter().take(MOST_DENIALS_NAMED).for_each(warn);
        ensure!(
            !is_empty,
            "no permission to read any journal file; {remedy}"
        );
        warn(format_args!(
            "no permission to read {} of the files and directories; {remedy}",
            denials.len()
        ));
    }
    Ok(())
}
