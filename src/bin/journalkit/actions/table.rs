//! Tables as journalctl prints them: in columns, or as JSON.

use anyhow::Result;
use journalkit::output::{Json, Palette};

use crate::options::Options;
use crate::terminal::{self, Terminal};

pub struct Cell {
    text: String,
    /// What JSON has in place of the text.
    number: Option<i128>,
}

impl Cell {
    pub fn text(text: String) -> Self {
        Self { text, number: None }
    }

    pub fn number(text: String, number: i128) -> Self {
        let number = Some(number);
        Self { text, number }
    }

    fn json(&self) -> Json<'_> {
        self.number
            .map_or(Json::Bytes(self.text.as_bytes()), Json::Number)
    }
}

/// The first of several columns is aligned to the right.
fn columns<const N: usize>(
    headings: Option<[&str; N]>,
    rows: &[[Cell; N]],
    palette: Palette,
) -> String {
    let texts = rows
        .iter()
        .map(|row| row.each_ref().map(|cell| cell.text.as_str()));
    let lines: Vec<[&str; N]> = headings.into_iter().chain(texts).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].len()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let mut table = String::new();
    for (index, line) in lines.iter().enumerate() {
        let is_underlined = index == 0 && headings.is_some() && !palette.underline.is_empty();
        let (on, off) = match is_underlined {
            true => ("\x1b[4m", palette.normal),
            false => ("", ""),
        };
        let cells: [String; N] = std::array::from_fn(|column| {
            let (text, width) = (line[column], widths[column]);
            match column {
                0 if N > 1 => format!("{on}{text:>width$}{off}"),
                _ if column + 1 == N && !is_underlined => text.to_owned(),
                _ => format!("{on}{text:width$}{off}"),
            }
        });
        table += &cells.join(&format!("{on} {off}"));
        table.push('\n');
    }
    table
}

/// Prints `rows` under `headings`, or as JSON under `keys`.
pub fn print<const N: usize>(
    options: &Options,
    headings: [&str; N],
    keys: [&str; N],
    rows: &[[Cell; N]],
) -> Result<()> {
    let (terminal, mode) = (Terminal::detect(), options.output.mode());
    options.page(&terminal)?;
    if !mode.is_json() {
        let headings = (!options.output.quiet).then_some(headings);
        return terminal::print(columns(headings, rows, terminal.palette));
    }
    let objects = rows.iter().map(|row| {
        let keys = keys.iter().map(|key| key.as_bytes());
        Json::Object(keys.zip(row.iter().map(Cell::json)).collect())
    });
    let mut out = Vec::new();
    Json::Array(objects.collect()).print(&mut out, mode, terminal.palette);
    terminal::print(out)
}
