//! What a query means, said row by row.

use std::collections::BTreeMap;

use journalkit::explore::{Anchor, Counts, Exploration, FieldMode, Query};
use journalkit::{Direction, Entry, Reader};

pub fn entries(reader: &mut Reader) -> Vec<Entry> {
    let mut entries = Vec::new();
    reader.seek_head();
    while reader.next().unwrap() {
        entries.push(reader.get_entry().unwrap());
    }
    entries
}

pub fn row_time(entry: &Entry, source_time: bool) -> u64 {
    let source = entry
        .value("_SOURCE_REALTIME_TIMESTAMP")
        .filter(|_| source_time);
    let source = source.and_then(|text| str::from_utf8(text).ok()?.parse().ok());
    source
        .filter(|time| (1..entry.realtime).contains(time))
        .unwrap_or(entry.realtime)
}

fn occurs(term: &str, value: &[u8]) -> bool {
    let mut rest = &String::from_utf8_lossy(value).to_ascii_lowercase()[..];
    term.to_ascii_lowercase()
        .split('*')
        .all(|piece| match rest.split_once(piece) {
            Some((_, after)) => {
                rest = after;
                true
            }
            None => false,
        })
}

/// `search` has no backslash.
fn is_found(search: &str, entry: &Entry) -> bool {
    if search.is_empty() {
        return true;
    }
    let values = entry
        .fields
        .values()
        .flatten()
        .filter(|value| !value.is_empty());
    let decisive = |value: &Vec<u8>| {
        search
            .split('|')
            .find(|it| occurs(it.trim_start_matches('!'), value))
    };
    let rejections: Vec<_> = values
        .filter_map(decisive)
        .map(|it| it.starts_with('!'))
        .collect();
    let needs_one = search.split('|').any(|term| !term.starts_with('!'));
    !rejections.contains(&true) && (!needs_one || !rejections.is_empty())
}

pub struct Model<'a> {
    query: &'a Query,
    /// Those inside the bounds that the search finds, with their row times.
    found: Vec<(u64, &'a Entry)>,
}

impl<'a> Model<'a> {
    pub fn new(entries: &'a [Entry], query: &'a Query, search: &str) -> Self {
        let times = query.after.unwrap_or(0)..=query.before.unwrap_or(u64::MAX);
        let rows = entries
            .iter()
            .map(|entry| (row_time(entry, query.source_time), entry));
        let found = rows.filter(|(time, entry)| {
            times.contains(time)
                && entry.realtime <= times.end().saturating_add(query.slack)
                && is_found(search, entry)
        });
        Self {
            query,
            found: found.collect(),
        }
    }

    fn matches(&self, but_for: &str) -> Vec<(u64, &'a Entry)> {
        let passes = |entry: &Entry| {
            self.query.filters.iter().all(|(field, wanted)| {
                let mut values = entry.fields.get(field).into_iter().flatten();
                field == but_for || wanted.is_empty() || values.any(|it| wanted.contains(it))
            })
        };
        self.found
            .iter()
            .copied()
            .filter(|(_, entry)| passes(entry))
            .collect()
    }

    fn count(&self, counts: &mut Counts, entry: &Entry, field: &str) {
        let absent = vec![b"-".to_vec()];
        let most = if self.query.field_mode == FieldMode::FirstValue {
            1
        } else {
            usize::MAX
        };
        for value in entry.fields.get(field).unwrap_or(&absent).iter().take(most) {
            *counts.entry(value[..].into()).or_default() += 1;
        }
    }

    /// All rows past the anchor, in order.
    pub fn rows(&self) -> Vec<(u64, &'a Entry)> {
        let mut rows = self.matches("");
        rows.sort_by_key(|(time, it)| {
            (
                *time,
                it.realtime,
                it.monotonic,
                it.seqnum,
                it.cursor.xor_hash,
            )
        });
        let is_forward = self.query.direction == Direction::Forward;
        if let Anchor::Time(anchor) = self.query.anchor {
            rows.retain(|&(time, _)| (time > anchor) == is_forward);
        }
        if !is_forward {
            rows.reverse();
        }
        rows
    }

    #[track_caller]
    pub fn check(&self, found: &Exploration, context: &str) {
        let (query, rows) = (self.query, self.rows());
        let edge = query
            .limit
            .checked_sub(1)
            .and_then(|last| rows.get(last))
            .map(|row| row.0);
        let past_limit = rows.iter().skip(query.limit).take(query.most_ties);
        let ties = past_limit.take_while(|row| Some(row.0) == edge).count();
        let (page, rest) = rows.split_at(rows.len().min(query.limit + ties));
        let expected = page
            .iter()
            .map(|(time, it)| (*time, it.cursor.xor_hash, it.value("MESSAGE")));
        let got = found
            .rows
            .iter()
            .map(|it| (it.time, it.cursor.xor_hash, it.value("MESSAGE")));
        assert_eq!(
            Vec::from_iter(got),
            Vec::from_iter(expected),
            "rows of {context}"
        );
        if query.stop_when_full {
            assert!(rest.is_empty() || found.next_time.is_some(), "{context}");
            return;
        }
        assert_eq!(found.next_time, rest.first().map(|row| row.0), "{context}");

        let matches = self.matches("");
        let statistics = &found.statistics;
        assert_eq!(statistics.matched, matches.len() as u64, "{context}");
        assert_eq!(
            statistics.matched - statistics.behind_anchor,
            rows.len() as u64,
            "{context}"
        );
        let newest = matches.iter().map(|(_, entry)| entry.realtime).max();
        assert_eq!(statistics.newest_commit, newest.unwrap_or(0), "{context}");
        assert_eq!(found.facets.len(), query.facets.len());
        for (facet, field) in found.facets.iter().zip(&query.facets) {
            let mut counts = Counts::new();
            for (_, entry) in self.matches(if query.exclude_own_filter { field } else { "" }) {
                self.count(&mut counts, entry, field);
            }
            assert!(
                facet.field == *field && facet.counts == counts,
                "{field} of {context}"
            );
        }
        assert_eq!(found.histogram.is_some(), query.histogram.is_some());
        if let Some(histogram) = &found.histogram {
            let mut expected = BTreeMap::<usize, Counts>::new();
            for (time, entry) in matches {
                let later = histogram
                    .buckets
                    .partition_point(|bucket| bucket.start <= time);
                self.count(
                    expected.entry(later.max(1) - 1).or_default(),
                    entry,
                    &histogram.field,
                );
            }
            for (index, bucket) in histogram.buckets.iter().enumerate() {
                let counts = expected.remove(&index).unwrap_or_default();
                assert!(bucket.counts == counts, "bucket {index} of {context}");
            }
        }
    }
}
