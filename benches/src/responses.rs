//! Compares our Netdata responses with the crate's, member by member. Nothing is timed.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::Options;
use crate::queries::{our_response, peer_response};
use crate::report::Report;
use crate::support::export::{BOOT, EPOCH, Record};
use crate::support::writer::Format;
use crate::support::{fixtures, settings};

/// The differences that docs/netdata.md gives reasons for: a word in the request's name, and the
/// members that may differ.
#[rustfmt::skip]
const DELIBERATE: [(&str, &str); 8] = [
    ("", "/versions/sdk /help /_stats /items/evaluated /items_delta/evaluated /_sampling/sampled"),
    ("sampling", "/_sampling /facets /histogram /items /message"),
    ("delta", "/facets_delta /histogram_delta /items_delta"),
    ("source", "/_request/selections"),
    // This anchor leaves nothing of the window, which the crate reports as a fault in each file.
    ("boundary-page2", "/_journal_files"),
    ("non-data-only-page2", "/_journal_files /facets /histogram /items /last_modified"),
    // The labels of MESSAGE_ID.
    ("", "/data/*/12"),
    ("default-facets", "/facets/0/options/*/name"),
];

/// Members that depend on the moment of the call.
const MOMENTARY: [&str; 2] = ["/expires", "/chart/agents/0/now"];

fn is_within(path: &str, member: &str) -> bool {
    let mut steps = path.split('/');
    member.split('/').all(|wanted| {
        steps
            .next()
            .is_some_and(|step| wanted == "*" || wanted == step)
    })
}

fn differences(path: &str, ours: &Value, theirs: &Value, found: &mut Vec<(String, String)>) {
    match (ours, theirs) {
        (Value::Object(a), Value::Object(b)) => {
            let absent = json!("(absent)");
            for key in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
                let [a, b] = [a, b].map(|object| object.get(key).unwrap_or(&absent));
                differences(&format!("{path}/{key}"), a, b, found);
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            for (index, (a, b)) in a.iter().zip(b).enumerate() {
                differences(&format!("{path}/{index}"), a, b, found);
            }
        }
        _ if ours == theirs || MOMENTARY.iter().any(|end| path.ends_with(end)) => {}
        _ => found.push((
            path.into(),
            format!(
                "{:.150} against {:.150}",
                ours.to_string(),
                theirs.to_string()
            ),
        )),
    }
}

/// What the requests about November 2023 expect: many rows, and times that three files share.
fn write_crowded(directory: &Path) {
    for file in 0..3 {
        let record = |index: u64| {
            Record::new(EPOCH + index * 100, index + 1, BOOT + file)
                .with("PRIORITY", (index % 8).to_string())
                .with("SERVICE", format!("service-{}", index % 3))
                .with("MESSAGE", format!("row {index} of file {file}"))
        };
        Format::SMALL.write(
            &directory.join(format!("system-{file}.journal")),
            (0..500).map(record),
        );
    }
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    if !options.selects("requests", "responses") {
        return Ok(());
    }
    // The crate takes a directory with a dot in its name for a namespace.
    let directory = || tempfile::TempDir::with_prefix("journals");
    let (real, crowded) = (directory()?, directory()?);
    let unpacked = fixtures::unpack_real_set("fedora37-v251-no-rtc", real.path());
    let Some(requests) = unpacked.and(settings::shared("spec/netdata-requests")) else {
        return Ok(());
    };
    // The requests are about this file. The crate cannot read all of the others.
    for path in fixtures::list(real.path()) {
        if !path.ends_with("system.journal") {
            fs::remove_file(path)?;
        }
    }
    write_crowded(crowded.path());
    let mut compared = 0;
    for path in fixtures::list(&requests) {
        let (name, request) = (
            path.file_stem().unwrap_or_default().to_string_lossy(),
            fs::read(&path)?,
        );
        let is_recent = serde_json::from_slice::<Value>(&request)?["after"] == 1_700_000_000;
        let directory = if is_recent { &crowded } else { &real }.path();
        let ours = serde_json::from_slice(&our_response(directory, &request))?;
        let theirs = serde_json::from_slice(&peer_response(directory, &request)?)?;
        let mut found = Vec::new();
        differences("", &ours, &theirs, &mut found);
        let excuses = DELIBERATE.iter().filter(|(word, _)| name.contains(word));
        let excused: Vec<_> = excuses
            .flat_map(|(_, members)| members.split(' '))
            .collect();
        found.retain(|(path, _)| !excused.iter().any(|member| is_within(path, member)));
        let wrong = found
            .iter()
            .take(8)
            .map(|(path, what)| format!("{name} {path}: {what}"));
        report.wrong.extend(wrong);
        compared += usize::from(found.is_empty());
    }
    report.line(&format!(
        "\nNetdata responses that equal the crate's, but for the listed differences: {compared} of {}.",
        fixtures::list(&requests).len()
    ));
    Ok(())
}
