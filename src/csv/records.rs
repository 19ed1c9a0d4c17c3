//! Cuts delimited text into records and cells.
//!
//! A quote is special only at the start of a cell, after any spaces. Inside, a doubled quote stands
//! for one, and separators and line breaks are text. Lines end with LF, CRLF or CR.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3, memrchr2};

pub struct Records<'a> {
    text: &'a str,
    separator: u8,
    /// The offset of the next record.
    pub at: usize,
    /// Line breaks passed so far, those in quotes included.
    pub lines: usize,
}

/// A quote was still open at the end of the text, or ran on into a later line's cell.
pub struct OpenQuote;

impl<'a> Records<'a> {
    /// The separator must be ASCII.
    pub fn new(text: &'a str, separator: u8) -> Self {
        Self {
            text,
            separator,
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
        let bytes = self.text.as_bytes();
        loop {
            while bytes.get(self.at) == Some(&b' ') {
                self.at += 1;
            }
            let line = self.lines;
            let quoted = match bytes.get(self.at) {
                Some(b'"') => Some(self.quoted()?),
                _ => None,
            };
            let end = self.at + cell_len(&bytes[self.at..], self.separator);
            let rest = &self.text[self.at..end];
            visit(match quoted {
                None => trim(rest).into(),
                Some(quoted) if rest.is_empty() && !quoted.contains('"') => trim(quoted).into(),
                // A stray quote that met another would otherwise swallow the rows between them.
                Some(_) if self.lines > line && !trim(rest).is_empty() => return Err(OpenQuote),
                Some(quoted) => trim(&(quoted.replace("\"\"", "\"") + rest))
                    .to_owned()
                    .into(),
            });
            self.at = end + 1;
            if bytes.get(end) != Some(&self.separator) {
                self.at += usize::from(bytes.get(end..end + 2) == Some(b"\r\n"));
                self.lines += 1;
                return Ok(());
            }
            self.at = self.at.min(bytes.len());
        }
    }

    /// The text between the opening quote at hand and its match.
    fn quoted(&mut self) -> Result<&'a str, OpenQuote> {
        let (bytes, start) = (self.text.as_bytes(), self.at + 1);
        let mut end = start;
        loop {
            end += memchr(b'"', &bytes[end..]).ok_or(OpenQuote)?;
            if bytes.get(end + 1) != Some(&b'"') {
                break;
            }
            end += 2;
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
fn cell_len(bytes: &[u8], separator: u8) -> usize {
    // Labels are a byte or two long: too short to repay a vector search.
    let ends = |&byte: &u8| byte == separator || byte == b'\n' || byte == b'\r';
    let short = bytes.iter().take(2).position(ends);
    short
        .or_else(|| memchr3(separator, b'\n', b'\r', bytes))
        .unwrap_or(bytes.len())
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
pub fn whole_records(text: &str, separator: u8, limit: usize) -> usize {
    let bytes = &text.as_bytes()[..limit.min(text.len())];
    // A CR at the very end may be half of a line break.
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let after_break = |bytes: &[u8]| memrchr2(b'\n', b'\r', bytes).map_or(0, |at| at + 1);
    let lines = &text[..after_break(bytes)];
    let Some(quote) = memchr(b'"', lines.as_bytes()) else {
        return lines.len();
    };
    let mut records = Records::new(lines, separator);
    records.at = after_break(&bytes[..quote]);
    let mut whole = records.at;
    while !records.is_done() && records.next(drop).is_ok() {
        whole = records.at;
    }
    whole
}
