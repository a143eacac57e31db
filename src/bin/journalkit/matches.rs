//! Turns the options of a [`Query`] into a reader's matches.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use journalkit::{Filter, Id128, Reader, host, split_payload};

use crate::query::{MatchArgs, Query};
use crate::runs::{Choice, Runs, boot_filter, invocation_filter, require};
use crate::units::{self, Manager, Reach};
use crate::values;

/// The kernel keeps this much of a program's name.
const COMMAND_LENGTH: usize = 15;

impl MatchArgs {
    pub fn facilities(&self) -> Result<Vec<String>> {
        let number = |name: &String| {
            let number = values::facility(name);
            Ok(number
                .with_context(|| format!("\"{name}\" is no facility; --facility=help lists them"))?
                .to_string())
        };
        self.facility
            .iter()
            .filter(|name| !name.is_empty())
            .map(number)
            .collect()
    }
}

impl Query {
    fn units(&self) -> [(&Manager, &[OsString]); 2] {
        let is_user = self.source.user && !self.source.system;
        let manager = if is_user {
            &units::USER
        } else {
            &units::SYSTEM
        };
        [
            (manager, &self.matches.unit),
            (&units::USER, &self.matches.user_unit),
        ]
    }

    pub fn boot_id(&self, reader: &mut Reader) -> Result<Option<Id128>> {
        Ok(match self.boot() {
            Some(Choice::LAST) if self.source.is_this_machine() => Some(host::boot_id()?),
            Some(Choice::One(from, offset)) => Some(Runs::Boots.find(reader, from, offset)?),
            _ => None,
        })
    }

    /// The entries of the one unit that was named.
    pub fn only_unit(&self, reader: &Reader, quiet: bool) -> Result<Filter> {
        let named: Vec<_> = self
            .units()
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .collect();
        let [(manager, names @ [name])] = named[..] else {
            bail!("invocations belong to a unit: name exactly one, with -u or --user-unit");
        };
        let units = manager.resolve(reader, names, Reach::Narrow, quiet)?;
        ensure!(
            units.len() == 1,
            "{} fits {} units, and must fit exactly one",
            name.display(),
            units.len()
        );
        manager.filter(&units, Reach::Narrow)
    }

    fn unit_filter(&self, reader: &Reader, quiet: bool) -> Result<Option<Filter>> {
        if self.matches.unit.is_empty() && self.matches.user_unit.is_empty() {
            return Ok(None);
        }
        let reach = Reach::Wide {
            is_this_machine: self.source.is_this_machine(),
        };
        let mut filters = Vec::new();
        for (manager, names) in self.units() {
            let units = manager.resolve(reader, names, reach, quiet)?;
            if !units.is_empty() {
                filters.push(manager.filter(&units, reach)?);
            }
        }
        ensure!(
            !filters.is_empty(),
            "no unit in the journal fits the pattern"
        );
        Ok(Some(Filter::any(filters)))
    }

    /// Makes `reader` select what the options say, and leaves it before the first entry.
    pub fn select(&self, reader: &mut Reader, quiet: bool) -> Result<()> {
        let boot = self.boot_id(reader)?;
        let mut filters = Vec::new();
        if let Some(Choice::One(from, offset)) = self.invocation() {
            let needs_unit = from.is_none() || offset != 0;
            let unit = needs_unit
                .then(|| self.only_unit(reader, quiet))
                .transpose()?;
            filters.push(invocation_filter(
                Runs::Invocations { unit, boot }.find(reader, from, offset)?,
            )?);
        } else {
            filters.extend(boot.map(boot_filter).transpose()?);
            filters.extend(self.unit_filter(reader, quiet)?);
        }
        let matches = &self.matches;
        let priorities = matches.priority.clone().into_iter().flatten();
        let fields: [(_, Vec<OsString>); 4] = [
            (
                "_TRANSPORT",
                matches.dmesg.then(|| "kernel".into()).into_iter().collect(),
            ),
            ("SYSLOG_IDENTIFIER", matches.identifier.clone()),
            (
                "PRIORITY",
                priorities.map(|level| level.to_string().into()).collect(),
            ),
            (
                "SYSLOG_FACILITY",
                matches.facilities()?.into_iter().map(Into::into).collect(),
            ),
        ];
        for (name, values) in fields.iter().filter(|(_, values)| !values.is_empty()) {
            filters.push(Filter::one_of(
                name,
                values.iter().map(|value| value.as_bytes()),
            )?);
        }
        filters
            .into_iter()
            .try_for_each(|filter| require(reader, filter))?;

        for group in matches
            .terms
            .split(|term| term == "+")
            .filter(|_| !matches.terms.is_empty())
        {
            ensure!(!group.is_empty(), "\"+\" must stand between two matches");
            for term in group {
                self.add_term(reader, term)
                    .with_context(|| format!("bad match \"{}\"", term.display()))?;
            }
            reader.add_disjunction();
        }
        reader.add_conjunction();
        reader.set_time_window(self.time.window());
        Ok(())
    }

    fn add_term(&self, reader: &mut Reader, term: &OsStr) -> Result<()> {
        if term.as_bytes().starts_with(b"/") {
            ensure!(
                self.source.root().is_none(),
                "a path cannot be matched under --root"
            );
            return add_path(reader, &Path::new(term).canonicalize()?);
        }
        ensure!(
            term.as_bytes().contains(&b'='),
            "write FIELD=value, or search the messages with -g"
        );
        let (name, value) = split_payload(term.as_bytes());
        let pattern = || str::from_utf8(value).context("a pattern must be UTF-8");
        Ok(match name {
            [name @ .., b'!', b'~'] => reader.add_filter(!Filter::glob(name, pattern()?)?),
            [name @ .., b'~'] => reader.add_filter(Filter::glob(name, pattern()?)?),
            [name @ .., b'!'] => reader.add_filter(!Filter::equals(name, value)?),
            _ => reader.add_match(term.as_bytes()),
        }?)
    }
}

fn add_path(reader: &mut Reader, path: &Path) -> Result<()> {
    let mut add =
        |name: &str, value: &[u8]| reader.add_match([name.as_bytes(), b"=", value].concat());
    let metadata = path.metadata()?;
    let kind = metadata.file_type();
    if kind.is_block_device() || kind.is_char_device() {
        let class = if kind.is_block_device() {
            "block"
        } else {
            "char"
        };
        let (major, minor) = (
            rustix::fs::major(metadata.rdev()),
            rustix::fs::minor(metadata.rdev()),
        );
        let device = Path::new(&format!("/sys/dev/{class}/{major}:{minor}")).canonicalize();
        for name in device
            .context("the kernel does not list this device")?
            .ancestors()
            .flat_map(device_names)
        {
            add("_KERNEL_DEVICE", name.as_bytes())?;
        }
        return Ok(add("_BOOT_ID", &host::boot_id()?.to_hex())?);
    }
    ensure!(
        kind.is_file() && metadata.mode() & 0o111 != 0,
        "it is neither a program nor a device; -i and -D read journals"
    );
    let Some(interpreter) = interpreter(path) else {
        return Ok(add("_EXE", path.as_os_str().as_bytes())?);
    };
    let name = path.file_name().unwrap_or_default().as_bytes();
    add("_COMM", &name[..name.len().min(COMMAND_LENGTH)])?;
    // Where a link led at the time is unknown.
    if !interpreter.is_symlink() {
        add("_EXE", interpreter.as_os_str().as_bytes())?;
    }
    Ok(())
}

/// The program that a script's first line names.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    std::fs::File::open(script)
        .ok()?
        .take(4096)
        .read_to_end(&mut start)
        .ok()?;
    let line = start
        .strip_prefix(b"#!")?
        .split(|&byte| byte == b'\n')
        .next()?;
    let word = line
        .split(u8::is_ascii_whitespace)
        .find(|word| !word.is_empty())?;
    Some(OsStr::from_bytes(word).into())
}

/// What the kernel calls the device in this directory of sysfs when it logs.
fn device_names(directory: &Path) -> Vec<String> {
    let last_part = |path: &Path| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let Ok(subsystem) = directory
        .join("subsystem")
        .read_link()
        .map(|link| last_part(&link))
    else {
        return Vec::new();
    };
    let class = if subsystem == "block" { 'b' } else { 'c' };
    let number = std::fs::read_to_string(directory.join("dev"))
        .map(|number| format!("{class}{}", number.trim()));
    [format!(
        "+{subsystem}:{}",
        last_part(directory).replace('!', "/")
    )]
    .into_iter()
    .chain(number)
    .collect()
}
