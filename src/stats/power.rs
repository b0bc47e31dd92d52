//! The power of the two-sided allelic test of cases against controls, by the normal approximation.

use std::f64::consts::SQRT_2;

/// The chance that a standard normal value is under `z`.
fn normal_below(z: f64) -> f64 {
    0.5 * libm::erfc(-z / SQRT_2)
}

/// The standard normal value under which `share` of them lie, for a share from 10⁻³⁰⁰ to under 1.
///
/// ```
/// assert!((hapweave::stats::normal_quantile(0.975) - 1.959963984540054).abs() < 1e-12);
/// ```
pub fn normal_quantile(share: f64) -> f64 {
    if share > 0.5 {
        return -normal_quantile(1.0 - share);
    }
    // Newton's method on the logarithm, which is concave, so it converges from any start.
    (0..8).fold(-(-2.0 * libm::log(2.0 * share)).sqrt(), |z, _| {
        let density = libm::exp(-0.5 * z * z) / std::f64::consts::TAU.sqrt();
        z - libm::log(normal_below(z) / share) * normal_below(z) / density
    })
}

/// The test at one variant. An *efficiency* is the share of the samples' worth that is left after
/// errors, missing calls or the use of a proxy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AllelicTest {
    /// The frequency of the allele in cases and controls together.
    frequency: f64,
    samples: f64,
    /// The expected difference in frequency, and the least that is significant, in standard errors.
    expected: f64,
    critical: f64,
}

impl AllelicTest {
    /// From the numbers of cases and controls, the allele's frequency in each, and the normal value
    /// that is significant.
    pub fn new(samples: [f64; 2], frequencies: [f64; 2], critical_z: f64) -> Self {
        let ([cases, controls], [in_cases, in_controls]) = (samples, frequencies);
        let frequency = (cases * in_cases + controls * in_controls) / (cases + controls);
        let error = |of_cases: f64, of_controls: f64| {
            let variance = |p: f64, samples: f64| p * (1.0 - p) / (2.0 * samples);
            (variance(of_cases, cases) + variance(of_controls, controls)).sqrt()
        };
        let actual = error(in_cases, in_controls);
        Self {
            frequency,
            samples: cases + controls,
            expected: (in_cases - in_controls).abs() / actual,
            critical: critical_z * error(frequency, frequency) / actual,
        }
    }

    /// The r² of called with true alleles, when each is called as the other with chance `error`.
    pub fn r_squared(&self, error: f64) -> f64 {
        let p = self.frequency;
        let seen = p * (1.0 - error) + (1.0 - p) * error;
        p * (1.0 - p) * (1.0 - 2.0 * error) * (1.0 - 2.0 * error) / (seen * (1.0 - seen))
    }

    /// The chance of a significant result.
    pub fn power(&self, efficiency: f64) -> f64 {
        let expected = self.expected * efficiency.sqrt();
        normal_below(expected - self.critical) + normal_below(-expected - self.critical)
    }

    /// The cases and controls together, in their present ratio, that give this power; NaN if no
    /// number does.
    pub fn samples_for(&self, power: f64, efficiency: f64) -> f64 {
        let factor = (self.critical + normal_quantile(power)).max(0.0) / self.expected;
        let samples = self.samples * factor * factor / efficiency;
        if samples.is_finite() { samples } else { f64::NAN }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantile_inverts_the_distribution_far_into_the_tail() {
        for share in [1e-300, 1e-40, 2.5e-8, 0.01, 0.3, 0.5, 0.8, 0.999] {
            assert!((normal_below(normal_quantile(share)) / share - 1.0).abs() < 1e-11, "{share}");
        }
    }
}
