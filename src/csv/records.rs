//! Cuts delimited text into records and cells.
//!
//! A quote is special only at the start of a cell, after any spaces. Inside, separators and line
//! breaks are text. Lines end with LF, CRLF or CR.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memrchr2};

use super::ends::Ends;

/// How a quote is written inside a quoted cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Doubled,
    Backslash,
    /// Every separator and line break ends a cell. Quotes around a whole cell are still dropped.
    None,
}

#[derive(Clone, Copy)]
pub struct Dialect {
    /// It must be ASCII.
    pub separator: u8,
    pub quoting: Quoting,
    /// Whether all text is quoted, as R writes it. A bare NA is then no value, and is read as <NA>.
    pub quotes_text: bool,
}

pub struct Records<'a> {
    text: &'a str,
    dialect: Dialect,
    ends: Ends<'a>,
    /// The offset of the next record.
    pub at: usize,
    /// Line breaks passed so far, those in quotes included.
    pub lines: usize,
}

/// A quote was still open at the end of the text, or was closed in the middle of a later cell.
pub struct OpenQuote;

impl<'a> Records<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        Self {
            text,
            dialect,
            ends: Ends::new(text.as_bytes(), dialect.separator),
            at: 0,
            lines: 0,
        }
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    /// Hands each cell of the next record to `visit`, without its quotes or surrounding spaces.
    #[inline(always)]
    pub fn next(&mut self, mut visit: impl FnMut(Cow<'a, str>)) -> Result<(), OpenQuote> {
        let (bytes, separator) = (self.text.as_bytes(), self.dialect.separator);
        loop {
            while bytes.get(self.at) == Some(&b' ') {
                self.at += 1;
            }
            let end = if bytes.get(self.at) == Some(&b'"') {
                let (cell, end) = self.quoted_cell()?;
                visit(cell);
                end
            } else {
                let end = self.ends.next(self.at);
                visit(Cow::Borrowed(match trim(&self.text[self.at..end]) {
                    "NA" if self.dialect.quotes_text => "<NA>",
                    cell => cell,
                }));
                end
            };
            self.at = end + 1;
            if bytes.get(end) != Some(&separator) {
                self.at += usize::from(bytes.get(end..end + 2) == Some(b"\r\n"));
                self.lines += 1;
                return Ok(());
            }
            self.at = self.at.min(bytes.len());
        }
    }

    /// The cell that begins with the quote at hand, and where it ends.
    #[inline]
    fn quoted_cell(&mut self) -> Result<(Cow<'a, str>, usize), OpenQuote> {
        let (quoting, line) = (self.dialect.quoting, self.lines);
        let quoted = if quoting == Quoting::None {
            ""
        } else {
            self.quoted()?
        };
        let end = self.ends.next(self.at);
        let rest = &self.text[self.at..end];
        let escaped = if quoting == Quoting::Backslash {
            "\\\""
        } else {
            "\"\""
        };
        let cell = match quoting {
            Quoting::None => match trim(rest)[1..].strip_suffix('"') {
                Some(inside) => trim(&inside.replace(escaped, "\"")).to_owned().into(),
                None => trim(rest).into(),
            },
            _ if rest.is_empty() && !quoted.contains('"') => trim(quoted).into(),
            // A stray quote that met another would otherwise swallow the rows between them.
            _ if (self.lines > line || quoted.ends_with('\\')) && !trim(rest).is_empty() => {
                return Err(OpenQuote);
            }
            _ => trim(&(quoted.replace(escaped, "\"") + rest))
                .to_owned()
                .into(),
        };
        Ok((cell, end))
    }

    /// The text between the opening quote at hand and its match.
    #[inline]
    fn quoted(&mut self) -> Result<&'a str, OpenQuote> {
        let (bytes, start) = (self.text.as_bytes(), self.at + 1);
        let escape = if self.dialect.quoting == Quoting::Backslash {
            b'\\'
        } else {
            b'"'
        };
        let mut end = start;
        loop {
            end += memchr2(b'"', escape, &bytes[end..]).ok_or(OpenQuote)?;
            end += match bytes[end..] {
                [first, second, ..] if first == escape && (second == b'"' || second == escape) => 2,
                [b'"', ..] => break,
                _ => 1,
            };
        }
        self.at = end + 1;
        let inside = &self.text[start..end];
        if memchr2(b'\n', b'\r', inside.as_bytes()).is_some() {
            self.lines += inside.matches(['\n', '\r']).count() - inside.matches("\r\n").count();
        }
        Ok(inside)
    }
}

#[inline(always)]
fn trim(cell: &str) -> &str {
    let is_plain = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
    let bytes = cell.as_bytes();
    if is_plain(bytes.first()) && is_plain(bytes.last()) {
        cell
    } else {
        cell.trim()
    }
}

/// The length of the whole records within the first `limit` bytes, where more text may follow.
pub fn whole_records(text: &str, dialect: Dialect, limit: usize) -> usize {
    let bytes = &text.as_bytes()[..limit.min(text.len())];
    // A CR at the very end may be half of a line break.
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let after_break = |bytes: &[u8]| memrchr2(b'\n', b'\r', bytes).map_or(0, |at| at + 1);
    let lines = &text[..after_break(bytes)];
    let Some(quote) = memchr(b'"', lines.as_bytes()) else {
        return lines.len();
    };
    let mut records = Records::new(lines, dialect);
    records.at = after_break(&bytes[..quote]);
    let mut whole = records.at;
    while !records.is_done() && records.next(drop).is_ok() {
        whole = records.at;
    }
    whole
}
