//! Genetic maps, and the piecewise linear curves that they are made of.

use serde::{Deserialize, Serialize};

use super::{ChromosomeNames, UNKNOWN_CHROMOSOME, same_chromosome, store::damaged};
use crate::{Result, error::bail};

/// A rate for when there is nothing to estimate one from: 1 cM per Mb.
pub(super) const DEFAULT_CM_PER_BP: f64 = 1e-6;

/// A piecewise linear function that never falls. Past its ends it goes on at its mean slope,
/// because the slope of a last short step may be a hotspot's or zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    knots: Vec<(f64, f64)>,
}

impl Curve {
    /// The straight line through the origin.
    pub fn line(slope: f64) -> Self {
        Self { knots: vec![(0.0, 0.0), (1.0, slope)] }
    }

    /// Appends a point, and returns whether it is finite and in order. Of points with one `x`, the
    /// first is kept.
    #[must_use]
    pub fn push(&mut self, x: f64, y: f64) -> bool {
        let last = self.knots.last().copied();
        let valid = x.is_finite() && y.is_finite() && last.is_none_or(|l| x >= l.0 && y >= l.1);
        if valid && last.is_none_or(|last| x > last.0) {
            self.knots.push((x, y));
        }
        valid
    }

    /// The points, in order.
    pub fn knots(&self) -> &[(f64, f64)] {
        &self.knots
    }

    /// The slope from the first point to the last; 0 with fewer than two.
    pub fn mean_slope(&self) -> f64 {
        match self.knots[..] {
            [first, .., last] => (last.1 - first.1) / (last.0 - first.0),
            _ => 0.0,
        }
    }

    /// The value at `x`.
    pub fn at(&self, x: f64) -> f64 {
        let after = self.knots.partition_point(|knot| knot.0 <= x);
        let before = after.checked_sub(1).map(|index| self.knots[index]);
        match (before, self.knots.get(after).copied()) {
            (Some(a), Some(b)) => a.1 + (b.1 - a.1) * ((x - a.0) / (b.0 - a.0)),
            (Some(end), None) | (None, Some(end)) => end.1 + (x - end.0) * self.mean_slope(),
            (None, None) => 0.0,
        }
    }

    /// The curve with every value `factor` times as high.
    #[must_use]
    pub fn scaled(&self, factor: f64) -> Self {
        Self { knots: self.knots.iter().map(|&(x, y)| (x, factor * y)).collect() }
    }

    /// The curve as bytes.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let numbers = self.knots.iter().flat_map(|&(x, y)| [x, y]);
        numbers.flat_map(f64::to_le_bytes).collect()
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        let mut curve = Self::default();
        if !bytes.len().is_multiple_of(16) {
            return Err(damaged("a curve is cut short"));
        }
        let mut pairs = bytes.as_chunks::<8>().0.as_chunks::<2>().0.iter();
        let valid = pairs.all(|&[x, y]| curve.push(f64::from_le_bytes(x), f64::from_le_bytes(y)));
        valid.then_some(curve).ok_or_else(|| damaged("a curve runs backwards"))
    }
}

/// Centimorgans against position, for one or more chromosomes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GeneticMap {
    origin: String,
    /// A map that names no chromosome has one curve, under an empty name.
    curves: Vec<(String, Curve)>,
}

impl GeneticMap {
    /// An empty map. `origin`, such as a file name, begins its error messages.
    pub fn new(origin: impl Into<String>) -> Self {
        Self { origin: origin.into(), curves: Vec::new() }
    }

    /// Appends a point. `chrom` is empty in a map that names no chromosome.
    pub fn push(&mut self, chrom: &str, position_bp: f64, position_cm: f64) -> Result<()> {
        let known = self.curves.iter().rposition(|(name, _)| same_chromosome(name, chrom));
        let index = known.unwrap_or_else(|| {
            self.curves.push((chrom.to_owned(), Curve::default()));
            self.curves.len() - 1
        });
        let curve = &mut self.curves[index].1;
        if curve.push(position_bp, position_cm) {
            return Ok(());
        }
        match curve.knots.last() {
            Some((bp, cm)) if position_bp.is_finite() && position_cm.is_finite() => bail!(
                "the map runs backwards: {position_cm} cM at {position_bp} bp follows {cm} cM at \
                 {bp} bp; sort it by position and remove the points that are out of order"
            ),
            _ => bail!("{position_cm} cM at {position_bp} bp is not a point of a map"),
        }
    }

    /// The map with its chromosomes also known by these names.
    #[must_use]
    pub fn also_named(mut self, names: &ChromosomeNames) -> Self {
        let renamed =
            |(name, curve): &(String, Curve)| Some((names.of(name)?.to_owned(), curve.clone()));
        let more: Vec<_> = self.curves.iter().filter_map(renamed).collect();
        self.curves.extend(more);
        self
    }

    /// Whether the map has no points.
    pub fn is_empty(&self) -> bool {
        self.curves.is_empty()
    }

    /// The curve of each of `chroms`, or `None` where it is flat and so says nothing.
    pub(super) fn curves_for(&self, chroms: &[&str]) -> Result<Vec<Option<&Curve>>> {
        let origin = &self.origin;
        let curve_for = |chrom: &&str| match &self.curves[..] {
            [(name, curve)] if name.is_empty() => match chroms.iter().find(|&c| c != chrom) {
                None => Ok(curve),
                Some(other) => bail!(
                    "{origin}: the map names no chromosome, and the panel has both {chrom} and \
                     {other}; use a map with a chromosome column"
                ),
            },
            [(_, curve)] if *chrom == UNKNOWN_CHROMOSOME => Ok(curve),
            curves => match curves.iter().find(|(name, _)| same_chromosome(name, chrom)) {
                Some((_, curve)) => Ok(curve),
                None => {
                    let names: Vec<_> = curves.iter().take(30).map(|c| c.0.as_str()).collect();
                    bail!(
                        "{origin}: the map lacks chromosome {chrom}; its lines are for {}. \
                         Give a map that covers the panel, or none",
                        names.join(", ")
                    )
                }
            },
        };
        let informative = |curve| Some(curve).filter(|curve: &&Curve| curve.mean_slope() > 0.0);
        chroms.iter().map(|chrom| curve_for(chrom).map(informative)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_interpolates_and_goes_on_at_its_mean_slope() {
        let mut curve = Curve::default();
        for (x, y) in [(10.0, 1.0), (20.0, 1.0), (20.0, 1.0), (30.0, 5.0)] {
            assert!(curve.push(x, y));
        }
        assert!(!curve.push(40.0, 4.0) && !curve.push(25.0, 6.0) && !curve.push(f64::NAN, 6.0));
        assert_eq!([0.0, 15.0, 25.0, 40.0].map(|x| curve.at(x)), [-1.0, 1.0, 3.0, 7.0]);
    }
}
