//! Small numerical helpers.

/// A product of many small factors, which takes a logarithm only when it must.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    product: f64,
    logarithm: f64,
}

impl Default for Product {
    fn default() -> Self {
        Self { product: 1.0, logarithm: 0.0 }
    }
}

impl Product {
    /// Multiplies by a factor between 10⁻¹⁵⁰ and 10¹⁵⁰.
    #[inline]
    pub fn multiply(&mut self, factor: f64) {
        self.product *= factor;
        if !(1e-150..1e150).contains(&self.product) {
            *self = Self { product: 1.0, logarithm: self.ln() };
        }
    }

    /// The natural logarithm of the product.
    pub fn ln(&self) -> f64 {
        self.logarithm + libm::log(self.product)
    }
}

/// The entropy of an event of probability `p`, in bits.
pub fn entropy_bits(p: f64) -> f64 {
    [p, 1.0 - p].into_iter().filter(|&p| p > 0.0).map(|p| -p * libm::log2(p)).sum::<f64>().abs()
}

/// The mean and its standard error, which is NaN for fewer than two values.
pub fn mean_and_standard_error(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (
        mean,
        (values.map(|value| (value - mean) * (value - mean)).sum::<f64>()
            / (count * (count - 1.0)))
            .sqrt(),
    )
}

/// The index of positive weight that a `uniform` number from 0 to 1 falls on. `total` is the sum of
/// the weights, up to rounding.
#[inline]
pub fn draw_index(weights: impl Iterator<Item = f32>, total: f32, uniform: f32) -> usize {
    let (mut remaining, mut drawn) = (uniform * total, 0);
    for (index, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        drawn = index;
        remaining -= weight;
        if remaining < 0.0 {
            break;
        }
    }
    drawn
}
