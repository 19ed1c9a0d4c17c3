//! Reads the wanted columns of delimited text: numbers as people write them, and text as codes.
//!
//! General CSV readers refuse a block for one `91%` or `,,`, and lose count of lines after a quoted
//! line break. This one knows every row's line, so that any later error can name it.

mod ends;
mod numbers;
mod records;

use std::borrow::Cow;
use std::collections::HashSet;

pub use records::{Dialect, Quoting, whole_records};
use records::{OpenQuote, Records};

use crate::labels::Dictionary;
use crate::parallel;

/// The least text worth handing to another thread.
const TASK_BYTES: usize = 256 * 1024;
/// Stands for a one-byte label that has no code yet.
const UNKNOWN: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Float,
    Integer,
    Text,
}

pub struct Layout {
    pub dialect: Dialect,
    /// The cells that a row must have. It may have more, if those past the header's are empty.
    pub least_cells: usize,
    pub most_cells: usize,
    /// The position and kind of each wanted column. A position may be wanted twice.
    pub columns: Vec<(usize, Kind)>,
}

pub enum Values {
    /// NaN where a value is missing.
    Floats(Vec<f64>),
    /// With the rows where a value is missing.
    Integers(Vec<i64>, Vec<u32>),
    Text(Vec<u32>, Dictionary),
}

pub struct Table {
    pub columns: Vec<Values>,
    /// The line that each row starts on, from zero.
    pub row_lines: Vec<u32>,
    pub lines: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BadLine {
    pub line: usize,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    OpenQuote,
    /// A quoted cell spans lines that are each a row in their own right.
    HiddenRows,
    Cells(usize),
    /// A wanted column, and its text.
    NotANumber(usize, String),
    /// A cell that reads differently with each decimal mark, where no other settles it.
    Ambiguous(usize, String),
}

impl Layout {
    /// Visits the line and the cells of each row that is not empty, until `visit` returns false.
    #[inline(always)]
    fn each_row<'a>(
        &self,
        text: &'a str,
        mut visit: impl FnMut(usize, &[Cow<'a, str>]) -> Result<bool, Problem>,
    ) -> Result<usize, BadLine> {
        let (mut records, mut cells) = (Records::new(text, self.dialect), Vec::new());
        let has_numbers = self.has_numbers();
        while !records.is_done() {
            let (start, line, mut count, mut filled) = (records.at, records.lines, 0, 0);
            let bad = |problem| BadLine { line, problem };
            cells.clear();
            let record = records.next(|cell| {
                count += 1;
                if !cell.is_empty() {
                    filled = count;
                }
                if count <= self.most_cells {
                    cells.push(cell);
                }
            });
            record.map_err(|OpenQuote| bad(Problem::OpenQuote))?;
            let record = || &text[start..records.at.min(text.len())];
            let fits = count >= self.least_cells && filled <= self.most_cells;
            if filled == 0 || is_rule(&text.as_bytes()[start..], has_numbers || !fits) {
                continue;
            }
            // A program that quotes all text leaves no quote alone.
            if records.lines > line + 1 && !self.dialect.quotes_text && self.hides_rows(record()) {
                return Err(bad(Problem::HiddenRows));
            }
            if !fits && is_row_count(record()) {
                continue;
            }
            if !fits {
                return Err(bad(Problem::Cells(count)));
            }
            if !visit(line, &cells).map_err(bad)? {
                break;
            }
        }
        Ok(records.lines)
    }

    fn has_numbers(&self) -> bool {
        self.columns.iter().any(|&(_, kind)| kind != Kind::Text)
    }

    /// Whether the last line of a record and another are rows in their own right. Prose may have
    /// the right number of commas or spaces by chance, so beside those it also takes numbers in
    /// their places, labels that recur, or a quote that stands alone.
    #[cold]
    fn hides_rows(&self, record: &str) -> bool {
        let by_line = Self {
            dialect: Dialect {
                quoting: Quoting::None,
                ..self.dialect
            },
            columns: self.columns.clone(),
            ..*self
        };
        let number = |cell: &str| numbers::parse(cell, b'.').or_else(|| numbers::parse(cell, b','));
        let (mut rows, mut has_number, mut has_lone_quote) = (0, false, false);
        let (mut labels, mut repeats) = (HashSet::new(), 0);
        let mut ends_with_row = false;
        for line in record.split(['\r', '\n']).filter(|line| !line.is_empty()) {
            let read = by_line.each_row(line, |_, cells| {
                for &(at, kind) in &self.columns {
                    match kind {
                        Kind::Text => repeats += usize::from(!labels.insert(cells[at].clone())),
                        _ => has_number |= !number(&cells[at]).ok_or(Problem::HiddenRows)?.is_nan(),
                    }
                }
                has_lone_quote |= rows == 0 && cells.iter().any(|cell| cell == "\"");
                rows += 1;
                Ok(true)
            });
            ends_with_row = read.is_ok();
        }
        let is_rare_in_prose = matches!(self.dialect.separator, b'\t' | b'|');
        rows > 1
            && ends_with_row
            && (is_rare_in_prose || has_number || has_lone_quote || repeats > 1)
    }

    /// The decimal mark of the first number that allows only one. Failing that, a point is assumed
    /// unless `doubt_points`. `None` if no number has a mark.
    pub fn find_decimal(&self, text: &str, doubt_points: bool) -> Result<Option<u8>, BadLine> {
        let has_commas = self.dialect.separator != b',' || text.contains('"');
        let has_marks = text.contains('.') || has_commas && text.contains(',');
        if !self.has_numbers() || !has_marks {
            return Ok(None);
        }
        let (mut found, mut assumed, mut doubt) = (None, None, None);
        self.each_row(text, |line, cells| {
            for (column, &(position, _)) in self
                .columns
                .iter()
                .enumerate()
                .filter(|(_, (_, kind))| *kind != Kind::Text)
            {
                let cell = &cells[position];
                match numbers::readings(cell) {
                    Some([true, false]) => found = found.or(Some(b'.')),
                    Some([false, true]) => found = found.or(Some(b',')),
                    Some([true, true]) if !doubt_points && !cell.contains(',') => {
                        assumed = Some(b'.')
                    }
                    Some([true, true]) if doubt.is_none() => {
                        doubt = Some(BadLine {
                            line,
                            problem: Problem::Ambiguous(column, cell.to_string()),
                        });
                    }
                    _ => {}
                }
            }
            Ok(found.is_none())
        })?;
        doubt
            .filter(|_| found.is_none())
            .map_or(Ok(found.or(assumed)), Err)
    }

    /// Reads whole records, on all threads.
    pub fn read(&self, mut text: &str, decimal: u8) -> Result<Table, BadLine> {
        let mut pieces = Vec::new();
        while text.len() > 2 * TASK_BYTES
            && let len @ 1.. = whole_records(text, self.dialect, TASK_BYTES)
        {
            let (piece, rest) = text.split_at(len);
            pieces.push(piece);
            text = rest;
        }
        pieces.push(text);
        let tables = parallel::map(pieces.into_iter(), |piece| {
            Ok(self.read_piece(piece, decimal))
        });
        let tables = tables.expect("no watch is set, so no task fails");
        let mut whole = self.table(tables.iter().flatten().map(|own| own.row_lines.len()).sum());
        for table in tables {
            let lines_before = whole.lines;
            whole.append(table.map_err(|bad| BadLine {
                line: lines_before + bad.line,
                ..bad
            })?);
        }
        Ok(whole)
    }

    fn table(&self, room: usize) -> Table {
        let values = |&(_, kind): &(usize, Kind)| match kind {
            Kind::Float => Values::Floats(Vec::with_capacity(room)),
            Kind::Integer => Values::Integers(Vec::with_capacity(room), Vec::new()),
            Kind::Text => Values::Text(Vec::with_capacity(room), Dictionary::default()),
        };
        Table {
            columns: self.columns.iter().map(values).collect(),
            row_lines: Vec::with_capacity(room),
            lines: 0,
        }
    }

    fn read_piece(&self, text: &str, decimal: u8) -> Result<Table, BadLine> {
        let mut table = self.table(text.len() / (8 * self.most_cells));
        // Most labels are one byte, whose code needs no hashing once it is known.
        let mut byte_codes = vec![[UNKNOWN; 256]; self.columns.len()];
        table.lines = self.each_row(text, |line, cells| {
            for (column, (values, &(position, _))) in
                table.columns.iter_mut().zip(&self.columns).enumerate()
            {
                let cell = &cells[position];
                values
                    .push(cell, decimal, &mut byte_codes[column])
                    .ok_or_else(|| Problem::NotANumber(column, cell.to_string()))?;
            }
            table.row_lines.push(line as u32);
            Ok(true)
        })?;
        Ok(table)
    }
}

/// Whether the first line only draws a line, as in a table that was printed. Three dashes could be
/// a label, so they count only where the line is `no_row` in any case.
#[inline(always)]
fn is_rule(text: &[u8], no_row: bool) -> bool {
    let is_drawn = |byte: &&u8| {
        matches!(
            byte,
            b'-' | b'=' | b'+' | b':' | b'|' | b',' | b';' | b' ' | b'\t'
        )
    };
    let (line, rest) = text.split_at(text.iter().take_while(is_drawn).count());
    let is_stroke = |own: &[u8]| own.iter().all(|byte| matches!(byte, b'-' | b'='));
    matches!(rest, [] | [b'\r' | b'\n', ..])
        && line.windows(if no_row { 3 } else { 4 }).any(is_stroke)
}

/// Whether a line is a count of rows, such as "(4 rows)", which a database prints below a table.
#[cold]
fn is_row_count(line: &str) -> bool {
    let count = line
        .trim()
        .strip_prefix('(')
        .and_then(|line| line.split_once(" row"));
    count.is_some_and(|(count, _)| count.parse::<u64>().is_ok())
}

impl Values {
    #[inline(always)]
    fn push(&mut self, cell: &str, decimal: u8, byte_codes: &mut [u32; 256]) -> Option<()> {
        match self {
            Self::Floats(values) => values.push(numbers::parse(cell, decimal)?),
            Self::Text(codes, dictionary) => codes.push(match cell.as_bytes() {
                &[byte] => {
                    let known = &mut byte_codes[usize::from(byte)];
                    if *known == UNKNOWN {
                        *known = dictionary.code(&[byte]);
                    }
                    *known
                }
                text => dictionary.code(text),
            }),
            Self::Integers(values, missing) if numbers::is_missing(cell) => {
                missing.push(values.len() as u32);
                values.push(0);
            }
            Self::Integers(values, _) => {
                values.push(
                    cell.parse()
                        .ok()
                        .or_else(|| numbers::plain_spelling(cell, decimal)?.parse().ok())?,
                );
            }
        }
        Some(())
    }
}

impl Table {
    fn append(&mut self, next: Self) {
        let (rows, lines) = (self.row_lines.len() as u32, self.lines as u32);
        self.row_lines
            .extend(next.row_lines.iter().map(|line| lines + line));
        self.lines += next.lines;
        for pair in self.columns.iter_mut().zip(next.columns) {
            match pair {
                (Values::Floats(values), Values::Floats(more)) => values.extend(more),
                (Values::Integers(values, missing), Values::Integers(more, more_missing)) => {
                    values.extend(more);
                    missing.extend(more_missing.iter().map(|row| rows + row));
                }
                (Values::Text(codes, dictionary), Values::Text(more, entries)) => {
                    let renumbered: Vec<u32> = entries
                        .entries()
                        .map(|text| dictionary.code(text))
                        .collect();
                    codes.extend(more.iter().map(|&code| renumbered[code as usize]));
                }
                _ => unreachable!("pieces share a layout"),
            }
        }
    }
}
