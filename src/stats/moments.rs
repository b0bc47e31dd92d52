//! Correlation, of numbers and of bits.

/// The sums behind a correlation.
///
/// ```
/// let mut moments = hapweave::stats::Moments::default();
/// [(0.0, 1.0), (1.0, 3.0), (2.0, 5.0)].into_iter().for_each(|(x, y)| moments.add(x, y));
/// assert_eq!(moments.correlation(), Some(1.0));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    count: f64,
    x: f64,
    y: f64,
    xx: f64,
    yy: f64,
    xy: f64,
}

impl Moments {
    /// The moments of `count` pairs of bits, from the ones in each and the ones in both.
    pub fn of_bits(count: usize, x: usize, y: usize, both: usize) -> Self {
        let [count, x, y, xy] = [count, x, y, both].map(|number| number as f64);
        Self { count, x, y, xx: x, yy: y, xy }
    }

    /// From the sums of x and y, of their squares, and of their products.
    pub fn of_sums(count: f64, [x, y]: [f64; 2], [xx, yy]: [f64; 2], xy: f64) -> Self {
        Self { count, x, y, xx, yy, xy }
    }

    /// Adds one pair.
    #[inline]
    pub fn add(&mut self, x: f64, y: f64) {
        self.add_weighted(x, y, 1.0);
    }

    /// Adds a pair that counts as `count` pairs.
    #[inline]
    pub fn add_weighted(&mut self, x: f64, y: f64, count: f64) {
        let (x_sum, y_sum) = (count * x, count * y);
        self.merge(&Self {
            count,
            x: x_sum,
            y: y_sum,
            xx: x_sum * x,
            yy: y_sum * y,
            xy: x_sum * y,
        });
    }

    /// Adds the pairs of `other`.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.x += other.x;
        self.y += other.y;
        self.xx += other.xx;
        self.yy += other.yy;
        self.xy += other.xy;
    }

    /// The number of pairs.
    pub fn count(&self) -> f64 {
        self.count
    }

    /// Whether `x` takes more than one value.
    pub fn x_varies(&self) -> bool {
        self.count * self.xx - self.x * self.x > 1e-9
    }

    /// Pearson's r, or `None` if either side is constant.
    pub fn correlation(&self) -> Option<f64> {
        self.r_squared().map(|squared| squared.sqrt().copysign(self.covariation()))
    }

    /// The square of Pearson's r, or `None` if either side is constant.
    #[inline]
    pub fn r_squared(&self) -> Option<f64> {
        let spreads =
            [self.count * self.xx - self.x * self.x, self.count * self.yy - self.y * self.y];
        let squared = self.covariation() * self.covariation() / (spreads[0] * spreads[1]);
        (spreads[0] > 1e-9 && spreads[1] > 1e-9).then_some(squared)
    }

    fn covariation(&self) -> f64 {
        self.count * self.xy - self.x * self.y
    }
}

/// The number of bits that are set in both rows.
#[inline(always)] // So that counting uses the caller's SIMD level.
pub fn shared_ones(a: &[u64], b: &[u64]) -> usize {
    a.iter().zip(b).map(|(a, b)| (a & b).count_ones() as usize).sum()
}
