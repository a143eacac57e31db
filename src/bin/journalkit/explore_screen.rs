//! An exploration as a picture, fitted to the terminal's width.

use std::cmp::Reverse;
use std::fmt::Display;

use journalkit::explore::{Counts, Exploration, Facet, MISSING, Row};
use journalkit::output::{terminal_safe, timestamp};
use unicode_width::UnicodeWidthChar;

use crate::explore::Options;
use crate::explore_chart::MARGIN;
use crate::terminal::Terminal;

const NARROWEST: usize = 30;
/// The least width of one facet, and the room between two.
const FACET_WIDTH: usize = 36;
const GAP: usize = 3;

/// The terminal's own colours, so that they suit its background.
#[derive(Clone, Copy)]
pub enum Color {
    Red = 31,
    Green = 32,
    Yellow = 33,
    Blue = 34,
    Magenta = 35,
    Cyan = 36,
    White = 37,
    Grey = 90,
}

impl Color {
    pub fn background(self) -> String {
        format!("\x1b[{}m", self as u8 + 10)
    }
}

/// The number, name and colour of a value of `PRIORITY`.
pub fn priority(value: &[u8]) -> Option<(usize, &'static str, Color)> {
    let &[digit @ b'0'..=b'7'] = value else {
        return None;
    };
    let level = usize::from(digit - b'0');
    let colors = [
        Color::Red,
        Color::Yellow,
        Color::Cyan,
        Color::Blue,
        Color::Grey,
    ];
    Some((
        level,
        crate::values::PRIORITIES[level],
        colors[level.saturating_sub(3)],
    ))
}

pub fn commonest(counts: &Counts) -> Vec<(&[u8], u64)> {
    let mut counts: Vec<_> = counts
        .iter()
        .map(|(value, &count)| (&value[..], count))
        .collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}

/// With commas between the thousands.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

pub struct Screen<'a> {
    pub options: &'a Options,
    pub columns: usize,
    pub has_colors: bool,
    pub is_utf8: bool,
}

impl<'a> Screen<'a> {
    pub fn new(terminal: &Terminal, options: &'a Options) -> Self {
        Self {
            options,
            columns: terminal.columns().max(NARROWEST),
            has_colors: !terminal.palette.normal.is_empty(),
            is_utf8: crate::terminal::is_utf8(),
        }
    }

    /// A round width gives up to about twice as many buckets as are asked for.
    pub fn target_buckets(&self) -> usize {
        (self.columns - MARGIN) / 2 - 1
    }

    fn styled(&self, code: u8, text: impl Display) -> String {
        match self.has_colors {
            true => format!("\x1b[{code}m{text}\x1b[0m"),
            false => text.to_string(),
        }
    }

    pub fn paint(&self, color: Color, text: impl Display) -> String {
        self.styled(color as u8, text)
    }

    pub fn dim(&self, text: impl Display) -> String {
        self.styled(2, text)
    }

    fn bold(&self, text: impl Display) -> String {
        self.styled(1, text)
    }

    /// `text` in at most `room` columns, and how many it takes.
    pub fn shorten(&self, text: &str, room: usize) -> (String, usize) {
        let (mut used, mut kept) = (0, (0, 0));
        for (at, character) in text.char_indices() {
            if used < room {
                kept = (at, used);
            }
            used += character.width().unwrap_or(0);
            if used > room {
                let mark = if self.is_utf8 { "…" } else { "~" };
                return ([&text[..kept.0], mark].concat(), kept.1 + 1);
            }
        }
        (text.to_owned(), used)
    }

    fn fit(&self, text: &str, room: usize) -> String {
        let (text, used) = self.shorten(text, room);
        text + &" ".repeat(room.saturating_sub(used))
    }

    pub fn fit_right(&self, text: &str, room: usize) -> String {
        format!("{:>room$}", self.shorten(text, room).0)
    }

    pub fn draw(&self, found: &Exploration) -> String {
        let Some(histogram) = found
            .histogram
            .as_ref()
            .filter(|_| found.statistics.matched > 0)
        else {
            return "No entries match.\n".into();
        };
        let count = match found.statistics.matched {
            1 => "1 entry".to_owned(),
            count => format!("{} entries", grouped(count)),
        };
        let latest = timestamp(found.statistics.newest_commit, self.options.utc);
        let rest = self.shorten(
            &format!(", the latest on {latest}"),
            self.columns - count.len(),
        );
        let mut sections = vec![vec![self.bold(count) + &rest.0], self.chart(histogram)];

        // A field that nobody asked for is shown only if it tells entries apart.
        let is_shown = |facet: &&Facet| self.options.names_facets() || facet.counts.len() > 1;
        let facets: Vec<_> = found.facets.iter().filter(is_shown).collect();
        let most_abreast = ((self.columns + GAP) / (FACET_WIDTH + GAP)).max(1);
        let abreast = facets
            .len()
            .div_ceil(facets.len().div_ceil(most_abreast).max(1))
            .max(1);
        let width = (self.columns + GAP) / abreast - GAP;
        for facets in facets.chunks(abreast) {
            let blocks: Vec<_> = facets
                .iter()
                .map(|facet| self.facet(facet, width))
                .collect();
            let blank = " ".repeat(width);
            let line = |index: usize| {
                let parts = blocks
                    .iter()
                    .map(|block| &block.get(index).unwrap_or(&blank)[..]);
                Vec::from_iter(parts).join(&" ".repeat(GAP))
            };
            sections.push(
                (0..blocks.iter().map(Vec::len).max().unwrap_or(0))
                    .map(line)
                    .collect(),
            );
        }
        let hosts = found.facets.iter().find(|facet| facet.field == "_HOSTNAME");
        let shows_host = hosts.is_some_and(|hosts| hosts.counts.len() > 1)
            || found
                .rows
                .windows(2)
                .any(|it| it[0].value("_HOSTNAME") != it[1].value("_HOSTNAME"));
        sections.push(
            found
                .rows
                .iter()
                .map(|row| self.row(row, shows_host))
                .collect(),
        );
        sections.retain(|section| !section.is_empty());
        let lines = sections.join(&String::new());
        lines
            .iter()
            .flat_map(|line| [line.trim_end(), "\n"])
            .collect()
    }

    /// Lines of exactly `width` columns.
    fn facet(&self, facet: &Facet, width: usize) -> Vec<String> {
        let is_priority = facet.field == "PRIORITY";
        let mut counts = commonest(&facet.counts);
        let largest = counts.first().map_or(1, |&(_, count)| count);
        if is_priority {
            // The worst matter most, however rare they are.
            counts.sort_by_key(|&(value, _)| priority(value).map_or(usize::MAX, |it| it.0));
        }
        let top = if is_priority {
            self.options.top.max(9)
        } else {
            self.options.top
        };
        let (shown, rest) = counts.split_at(counts.len().min(top));
        let described = shown.iter().map(|&(value, count)| match priority(value) {
            Some((_, name, color)) if is_priority => (name.into(), color, count),
            _ if value == MISSING => ("(none)".into(), Color::Grey, count),
            _ if value.is_empty() => ("(empty)".into(), Color::Grey, count),
            _ => (terminal_safe(value), Color::Green, count),
        });
        let others = rest.iter().map(|(_, count)| count).sum::<u64>() + facet.unlisted;
        let more = if facet.is_incomplete() { "over " } else { "" };
        let more = format!("{more}{} more", grouped(rest.len() as u64));

        let count_width = grouped(largest.max(others)).len();
        let room = width.saturating_sub(count_width + 2);
        let longest = described
            .clone()
            .map(|(name, ..)| self.shorten(&name, room).1)
            .max();
        let longest = longest
            .unwrap_or(0)
            .max(if others > 0 { more.len() } else { 0 });
        let name_width = longest.min(room - room / 5);
        let bar_width = room - name_width;
        let label = |name: &str, count| {
            format!(
                "{} {} ",
                self.fit(name, name_width),
                self.fit_right(&grouped(count), count_width)
            )
        };
        let mut lines = vec![self.bold(self.fit(&facet.field, width))];
        for (name, color, count) in described {
            let bar = self.bar(count as f64 / largest as f64, bar_width);
            lines.push(label(&name, count) + &self.paint(color, bar));
        }
        if others > 0 {
            lines.push(self.dim(label(&more, others)) + &" ".repeat(bar_width));
        }
        lines
    }

    fn bar(&self, share: f64, width: usize) -> String {
        const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
        let eighths = (share * width as f64 * 8.0).ceil() as usize;
        let bar = match self.is_utf8 {
            true => "▇".repeat(eighths / 8) + if eighths < 8 { PARTS[eighths] } else { "" },
            false => "#".repeat(eighths.div_ceil(8)),
        };
        format!("{bar:width$}")
    }

    fn row(&self, row: &Row, shows_host: bool) -> String {
        let text = |name| row.value(name).map(terminal_safe);
        let time = timestamp(row.time, self.options.utc);
        let time = time.get(9..23).unwrap_or(&time);
        let host = text("_HOSTNAME")
            .filter(|_| shows_host)
            .map(|host| host + " ");
        let program = text("SYSLOG_IDENTIFIER")
            .or_else(|| text("_COMM"))
            .map(|name| name + ": ");
        let message = text("MESSAGE").unwrap_or_default();
        let line = [
            host.unwrap_or_default(),
            program.unwrap_or_default(),
            message,
        ]
        .concat();
        let (line, _) = self.shorten(&line, self.columns.saturating_sub(time.len() + 1));
        let line = match row.value("PRIORITY").and_then(priority) {
            Some((..=4, _, color)) => self.paint(color, line),
            _ => line,
        };
        format!("{} {line}", self.dim(time))
    }
}
