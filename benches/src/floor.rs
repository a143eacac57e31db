//! The suite that times the kernel alone, to show how far any reader can go.

use std::process::Command;

use anyhow::Result;

use crate::measure::{self, Cache};
use crate::report::Report;
use crate::support::{fixtures, process, settings};
use crate::{Options, sets};

const SETS: [&str; 5] = ["host", "fleet", "8000-files", "opensuse-v253", "tiny"];
const HEADING: &str = "
### The kernel's floor, ms

| Set | Cache | Open all files | And read 60 objects of each | Or map all their objects |
|---|---|--:|--:|--:|";

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let sets = SETS.into_iter().filter(|set| options.selects(set, "floor"));
    if !options.all || sets.clone().next().is_none() {
        return Ok(());
    }
    let build = tempfile::tempdir()?;
    let floor = build.path().join("floor");
    let source = settings::repository().join("benches/floor.c");
    process::output(&mut process::cc(&source, &floor));
    report.line(HEADING);
    for set in sets {
        let Some(directory) = sets::directory(set)? else {
            continue;
        };
        for (cache, name) in [
            (Cache::ReadAhead, "read ahead"),
            (Cache::SinglePages, "single pages"),
        ] {
            measure::warm(&directory, cache)?;
            let times = process::text(Command::new(&floor).args(fixtures::list(&directory)));
            report.line(&format!("| {set} | {name} | {} |", times.trim()));
        }
    }
    Ok(())
}
