//! Numbers as spreadsheets and data frames write them.

use crate::{Result, error::bail};

/// Whether the commas in a file's numbers are sure to be decimal marks.
#[derive(Clone, Copy, Default)]
pub struct Commas {
    /// The line of the first one that could mark thousands.
    grouped: Option<u64>,
    /// Whether any could not.
    decimal: bool,
}

impl Commas {
    /// Takes in a number as it is written on a line.
    pub(super) fn note(&mut self, field: &str, line: u64) {
        match field.rsplit_once(',') {
            Some((whole, rest))
                if rest.len() == 3 && whole.len() < 4 && grouped(field).is_some() =>
            {
                self.grouped = self.grouped.or(Some(line));
            }
            Some((whole, rest)) => self.decimal |= !whole.contains(',') && !rest.contains('.'),
            None => {}
        }
    }

    /// Takes in those of the lines that follow `last_line`.
    pub fn add(&mut self, later: Self, last_line: u64) {
        self.grouped = self.grouped.or(later.grouped.map(|line| last_line + line));
        self.decimal |= later.decimal;
    }

    /// Fails if they may all mark thousands.
    pub fn check(self) -> Result<()> {
        match self.grouped.filter(|_| !self.decimal) {
            Some(line) => bail!(
                "line {line}: a comma in a number could mark decimals or thousands; write the numbers without one"
            ),
            None => Ok(()),
        }
    }
}

/// A code such as a chromosome or a sex, of which a data frame may have turned 2 into `2.0`.
pub fn whole(code: &str) -> &str {
    code.strip_suffix(".0").filter(|number| number.parse::<i32>().is_ok()).unwrap_or(code)
}

/// A whole number whose thousands are marked.
fn grouped(field: &str) -> Option<i64> {
    [',', '.', ' ', '\u{a0}', '\u{202f}', '\''].into_iter().find_map(|mark| {
        let mut groups = field.split(mark);
        let first = groups.next()?.trim_start_matches('-');
        let fits = (1..=3).contains(&first.len()) && !first.starts_with('0');
        (fits && groups.all(|group| group.len() == 3))
            .then(|| field.replace(mark, "").parse().ok())?
    })
}

/// A number such as `1,234.5`, `1.234,5` or `1 234`, whose marks can be read in one way only.
pub(super) fn parse_grouped(field: &str) -> Option<f64> {
    let with_decimals = || {
        let (whole, decimals) = field.split_at(field.rfind([',', '.'])?);
        let whole = grouped(whole).filter(|_| !whole.contains(&decimals[..1]))?;
        format!("{whole}.{}", &decimals[1..]).parse().ok()
    };
    with_decimals().or_else(|| Some(grouped(field)? as f64))
}

/// See [`Line::position_bp`](super::Line::position_bp).
pub fn parse_position(field: &str) -> Option<i64> {
    let whole = || {
        // A spreadsheet's 1.23E+06 has lost digits, where R's 1e+06 has not.
        let number: f64 =
            field.replacen(',', ".", 1).parse().ok().filter(|_| !field.contains('E'))?;
        (number.fract() == 0.0 && number.abs() < 1e15).then_some(number as i64)
    };
    field.parse().ok().or_else(|| grouped(field)).or_else(whole)
}
