//! The order in which people expect text to be listed: 2 before 10, and "week 2" before "week 10".

use crate::column::Element;
use crate::fault::Result;
use crate::memory;

/// The positions of some texts in natural order. Those that are numbers come first, by value.
pub fn natural_order<'a>(texts: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<Vec<u32>> {
    let (mut bytes, mut entries) = (Vec::new(), Vec::new());
    memory::reserve(&mut entries, texts.len())?;
    for (text, position) in texts.zip(0..) {
        let start = bytes.len();
        memory::reserve(&mut bytes, 4 * text.len() + 4)?;
        write_sort_key(text, &mut bytes);
        let value = number(text).unwrap_or(f64::INFINITY).key();
        entries.push((value, start..bytes.len(), position));
    }
    entries.sort_unstable_by(|(value, key, _), (other_value, other_key, _)| {
        let by_text = || bytes[key.clone()].cmp(&bytes[other_key.clone()]);
        value.cmp(other_value).then_with(by_text)
    });
    memory::collect(entries.into_iter().map(|(.., position)| position))
}

fn number(text: &[u8]) -> Option<f64> {
    let number: f64 = std::str::from_utf8(text).ok()?.parse().ok()?;
    number.is_finite().then_some(number)
}

/// Each run of digits gets its length in front, so that a longer number sorts later. The text
/// itself follows, to tell 7 from 007.
fn write_sort_key(text: &[u8], key: &mut Vec<u8>) {
    for run in text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            key.extend([b'0', digits.len().min(255) as u8]);
            key.extend(digits);
        } else {
            key.extend(run);
        }
    }
    key.push(0);
    key.extend(text);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_ordered_by_value_alone_and_inside_words() {
        let expected = [
            "-10", "-2", "0.25", "0.5", "2", "007", "7", "10", "", "NaN", "a", "a2", "a10", "a10b",
            "ab", "é",
        ];
        let mut shuffled = expected;
        shuffled.sort_by_key(|text| (text.len() % 2, std::cmp::Reverse(*text)));
        let order = natural_order(shuffled.iter().map(|text| text.as_bytes())).unwrap();
        assert!(order.iter().map(|&at| shuffled[at as usize]).eq(expected));
    }
}
