//! Tells queries apart without a dictionary. A query goes by its text, so 7 and "7" are one.

use std::ops::Range;

use siphasher::sip128::SipHasher13;

use crate::column::{Buffer, Column, Dtype, blocks};
use crate::engine::{Key, KeyColumn};
use crate::fault::{Cause, Result};
use crate::memory;

/// The low 64 bits of a whole number, with a tail of 1 if it is 2^63 or more and else 0. For any
/// other text, a hash whose tail is neither. Pickles hold these, so the rule must never change.
pub type Identity = [i64; 2];

pub fn identity(text: &[u8]) -> Identity {
    let is_plain = matches!(text, [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    let number = is_plain.then(|| str::from_utf8(text).ok()?.parse::<i128>().ok());
    match number.flatten() {
        Some(own) if (i64::MIN.into()..=u64::MAX.into()).contains(&own) => {
            [own as i64, i64::from(own > i64::MAX.into())]
        }
        _ => {
            let (head, tail) = SipHasher13::new().hash(text).as_u64();
            [head as i64, tail as i64 | 2]
        }
    }
}

/// `None` for a hash.
pub fn number_of([head, tail]: Identity) -> Option<i128> {
    match tail {
        0 => Some(head.into()),
        1 => Some((head as u64).into()),
        _ => None,
    }
}

/// A batch's queries, which have been checked.
pub(in crate::engine) struct QueryColumn<'a> {
    codes: Column<'a>,
    /// The identity of each name, if the codes have names. A name that no row has may be left as
    /// zeros.
    identities: Option<Vec<Identity>>,
    /// Whether any tail is not 0.
    pub has_tails: bool,
    /// The names that were hashed.
    pub hashed: Vec<Key<'a>>,
}

impl<'a> QueryColumn<'a> {
    pub fn new(KeyColumn { codes, names }: &KeyColumn<'a>) -> Result<Self> {
        let mut column = Self {
            codes: *codes,
            identities: None,
            has_tails: false,
            hashed: Vec::new(),
        };
        match names {
            Some(names) => column.identify(names)?,
            None if codes.dtype().is_float() => require_exact(codes)?,
            None if codes.dtype() == Dtype::U64 => {
                let mut buffer = Buffer::default();
                let is_large = |rows| {
                    codes
                        .block::<u64>(rows, &mut buffer)
                        .iter()
                        .fold(0, |all, own| all | own)
                        >> 63
                        == 1
                };
                column.has_tails = blocks(0..codes.len()).any(is_large);
            }
            None => {}
        }
        Ok(column)
    }

    fn identify(&mut self, names: &[Key<'a>]) -> Result<()> {
        // A slice of a categorical has all the categories, however few of them are in it.
        let may_lack_many = 8 * names.len() > self.codes.len();
        let mut are_used = memory::collect(std::iter::repeat_n(!may_lack_many, names.len()))?;
        let mut buffer = Buffer::default();
        for rows in blocks(0..if may_lack_many { self.codes.len() } else { 0 }) {
            for &code in self.codes.labels(rows, &mut buffer)? {
                if let Some(is_used) = are_used.get_mut(code as usize) {
                    *is_used = true;
                }
            }
        }
        let mut identities = memory::zeroed::<Identity>(names.len())?;
        for ((own, &name), is_used) in identities.iter_mut().zip(names).zip(are_used) {
            if let (Key::Object(_), true) = (name, is_used) {
                return Err(self
                    .codes
                    .fault(0, Cause::Outside("valid text, in every row")));
            }
            if let (Key::Text(text), true) = (name, is_used) {
                *own = identity(text);
                self.has_tails |= own[1] != 0;
                if number_of(*own).is_none() {
                    memory::push(&mut self.hashed, name)?;
                }
            }
        }
        self.identities = Some(identities);
        Ok(())
    }

    /// Whether the column itself holds the first halves.
    pub fn is_plain(&self) -> bool {
        self.identities.is_none() && self.codes.dtype() == Dtype::I64
    }

    /// Writes one half of the identities of a block.
    pub fn write(&self, half: usize, rows: Range<usize>, slots: &mut [i64]) -> Result<()> {
        let (mut signed, mut unsigned) = (Buffer::default(), Buffer::default());
        let is_unsigned = self.codes.dtype() == Dtype::U64;
        let codes = match is_unsigned {
            true => bytemuck::cast_slice(self.codes.block::<u64>(rows.clone(), &mut unsigned)),
            false => self.codes.labels(rows.clone(), &mut signed)?,
        };
        match (&self.identities, half) {
            (None, 0) => slots.copy_from_slice(codes),
            (None, _) => slots
                .iter_mut()
                .zip(codes)
                .for_each(|(slot, &bits)| *slot = i64::from(is_unsigned && bits < 0)),
            (Some(identities), _) => {
                for ((slot, &code), row) in slots.iter_mut().zip(codes).zip(rows) {
                    let found = identities.get(code as usize);
                    *slot = found.ok_or_else(|| self.codes.fault(row, Cause::Missing))?[half];
                }
            }
        }
        Ok(())
    }
}

/// Refuses ids that are too large for their float type, since rounding may have merged neighbours.
fn require_exact(codes: &Column) -> Result<()> {
    const RULE: &str = "text, or whole numbers that are small enough for their dtype to tell apart";
    let (beyond, mut buffer) = (2.0 / codes.dtype().epsilon(), Buffer::default());
    for rows in blocks(0..codes.len()) {
        let values = codes.floats(rows.clone(), &mut buffer);
        if let Some(at) = values
            .iter()
            .position(|own| !(own.abs() < beyond && *own as i64 as f64 == *own))
        {
            return Err(codes.fault(rows.start + at, Cause::Outside(RULE)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identities_are_those_that_pickles_hold() {
        assert_eq!(
            identity(b"user 7"),
            [8318207806598529315, -163841066421458437 | 2]
        );
        for number in [0, 7, -7, i64::MIN.into(), 1 << 63, u64::MAX.into()] {
            assert_eq!(
                number_of(identity(number.to_string().as_bytes())),
                Some(number)
            );
        }
        for text in ["", "07", "+7", "-0", "7 ", "7.0", "18446744073709551616"] {
            assert_eq!(number_of(identity(text.as_bytes())), None);
        }
    }
}
