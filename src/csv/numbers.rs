//! Numbers as people and spreadsheets write them.

/// What stands for no value, in any letter case.
const MISSING: [&str; 12] = [
    "", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", ".", "?", "---",
];

const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// The number in a cell, given the decimal mark. NaN if the cell stands for no value.
#[inline]
pub fn parse(cell: &str, decimal: u8) -> Option<f64> {
    if decimal == b'.'
        && let Ok(number) = cell.parse()
    {
        return Some(number);
    }
    if is_missing(cell) {
        return Some(f64::NAN);
    }
    plain_spelling(cell, decimal)?.parse().ok()
}

/// Rewrites a decimal comma, thousands separators, a percentage, a currency sign, a typographic
/// or trailing minus or an accountant's brackets in the form that Rust reads.
pub fn plain_spelling(cell: &str, decimal: u8) -> Option<String> {
    let (negative, digits, percent) = strip_signs(cell);
    // A spreadsheet's accounting format writes zero as a currency sign and a dash.
    if negative && digits.is_empty() && !percent && cell.contains(CURRENCIES) {
        return Some("0".into());
    }
    let digits = digits.trim_start_matches('+');
    let end = digits
        .find([char::from(decimal), 'e', 'E'])
        .unwrap_or(digits.len());
    let (whole, rest) = digits.split_at(end);
    let mut plain = String::with_capacity(cell.len() + 4);
    plain.extend(negative.then_some('-'));
    let is_separator = |c: char| matches!(c, '.' | ',' | '\'' | '’') || c.is_whitespace();
    if whole.contains(is_separator) && !is_grouped(whole, is_separator) {
        return None;
    }
    plain.extend(whole.split(is_separator));
    match rest.strip_prefix(char::from(decimal)) {
        Some(fraction) => plain.extend([".", fraction]),
        None => plain.push_str(rest),
    }
    if !percent {
        return Some(plain);
    }
    // Moving the exponent, unlike dividing, gives the very float that the fraction would.
    let (mantissa, exponent) = plain.split_once(['e', 'E']).unwrap_or((&plain, "0"));
    Some(format!(
        "{mantissa}e{}",
        exponent.parse::<i32>().ok()?.checked_sub(2)?
    ))
}

/// Whether the number is negative, its digits and marks, and whether it is a percentage.
fn strip_signs(cell: &str) -> (bool, &str, bool) {
    let currency = |c: char| CURRENCIES.contains(&c) || c.is_whitespace();
    let bracketed = cell
        .strip_prefix('(')
        .and_then(|cell| cell.strip_suffix(')'));
    let cell = bracketed.unwrap_or(cell).trim_matches(currency);
    let unsigned = cell
        .strip_prefix(['-', '−'])
        .or_else(|| cell.strip_suffix('-'))
        .filter(|_| bracketed.is_none());
    let digits = unsigned.unwrap_or(cell).trim_start_matches(currency);
    let share = digits.strip_suffix('%').map(str::trim_end);
    (
        bracketed.or(unsigned).is_some(),
        share.unwrap_or(digits),
        share.is_some(),
    )
}

/// Whether separators cut the digits as they cut thousands.
fn is_grouped(whole: &str, is_separator: impl Fn(char) -> bool) -> bool {
    let mut groups = whole.split(is_separator);
    let leads = |first: &str| (1..=3).contains(&first.len()) && !first.starts_with('0');
    groups.next().is_some_and(leads) && groups.all(|group| group.len() == 3)
}

/// Whether a cell can be read with a decimal point, and with a decimal comma, if that matters.
pub fn readings(cell: &str) -> Option<[bool; 2]> {
    (cell.contains(['.', ',']) && !is_missing(cell))
        .then(|| b".,".map(|decimal| parse(cell, decimal).is_some()))
}
