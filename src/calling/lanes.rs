//! Sixteen numbers side by side, one for each of the mixtures that are fitted together.
//!
//! Nothing but `sum` mixes lanes, and nothing fuses a multiplication with an addition, so a lane's result depends
//! neither on its neighbours nor on the SIMD level.

use std::ops;

use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*};

/// The number of lanes.
pub const LANES: usize = 16;

/// One number a lane.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

/// As `array::from_fn`, but with the closure inlined, since it would otherwise run at the baseline SIMD level.
macro_rules! each {
    (|$index:ident| $value:expr) => {
        $crate::calling::lanes::filled(
            #[inline(always)]
            |$index| $value,
        )
    };
}
pub(super) use each;

#[inline(always)]
pub fn filled<T: Copy + Default, const N: usize>(mut value: impl FnMut(usize) -> T) -> [T; N] {
    let mut values = [T::default(); N];
    for (index, own) in values.iter_mut().enumerate() {
        *own = value(index);
    }
    values
}

impl From<f32> for Lanes {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self([value; LANES])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $sign:tt),*) => {$(
        impl<T: Into<Lanes>> ops::$name<T> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.zip(other, |a, b| a $sign b)
            }
        }
    )*};
}
operators!(Add add +, Sub sub -, Mul mul *, Div div /);

impl<T: Into<Lanes>> ops::AddAssign<T> for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: T) {
        *self = *self + other;
    }
}

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn from_fn(value: impl FnMut(usize) -> f32) -> Self {
        Self(filled(value))
    }

    /// Up to 16 values, with the last in the lanes that are left.
    #[inline(always)]
    pub fn padded(values: &[f32]) -> Self {
        let short = |_| Self::from_fn(|lane| values[lane.min(values.len() - 1)]);
        values.try_into().map_or_else(short, Self)
    }

    #[inline(always)]
    pub fn zip(mut self, other: impl Into<Self>, both: impl Fn(f32, f32) -> f32) -> Self {
        let other = other.into();
        for lane in 0..LANES {
            self.0[lane] = both(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub fn max(self, other: impl Into<Self>) -> Self {
        self.zip(other, |a, b| if a > b { a } else { b })
    }

    #[inline(always)]
    pub fn min(self, other: impl Into<Self>) -> Self {
        self.zip(other, |a, b| if a < b { a } else { b })
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.zip(0.0, |a, _| a.abs())
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.zip(0.0, |a, _| a.sqrt())
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        Self::from(1.0) / self
    }

    /// 1 where this is the greater, and otherwise 0.
    #[inline(always)]
    pub fn above(self, other: impl Into<Self>) -> Self {
        self.zip(other, |a, b| if a > b { 1.0 } else { 0.0 })
    }

    /// `yes` where this is not 0, and otherwise `no`.
    #[inline(always)]
    pub fn choose(self, yes: Self, mut no: Self) -> Self {
        for lane in 0..LANES {
            no.0[lane] = if self.0[lane] != 0.0 { yes.0[lane] } else { no.0[lane] };
        }
        no
    }

    /// The sum over the lanes, in a fixed order.
    #[inline(always)]
    pub fn sum<S: Simd>(self, simd: S) -> f32 {
        let (low, high) = self.load(simd).split();
        let ((a, b), (c, d)) = (low.split(), high.split());
        let quarters = (a + b) + (c + d);
        (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
    }

    pub fn ln(self, simd: Level) -> Self {
        dispatch!(simd, simd => Self::store(ln(self.load(simd))))
    }

    pub fn exp(self, simd: Level) -> Self {
        dispatch!(simd, simd => Self::store(exp(self.load(simd))))
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(vector: f32x16<S>) -> Self {
        Self(vector.into())
    }
}

/// The natural logarithm of a positive number, to about 1e-7. That of 0 is -88.
#[inline(always)]
pub fn ln<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    const SQRT_HALF_BITS: i32 = 0x3f35_04f3;
    let bits: i32x16<S> = value.bitcast();
    let exponent = (bits - SQRT_HALF_BITS) >> 23;
    let mantissa: f32x16<S> = (bits - (exponent << 23)).bitcast();
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let z = s * s;
    let series = ((z * (2.0 / 7.0) + 2.0 / 5.0) * z + 2.0 / 3.0) * z + 2.0;
    exponent.to_float::<f32x16<S>>() * std::f32::consts::LN_2 + s * series
}

/// The exponential, to about 4e-6. The argument is held within ±50, so that products stay normal.
#[inline(always)]
pub fn exp<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    // Adding this rounds to a whole number, and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let value = value.max(-50.0).min(50.0);
    let rounded = value * std::f32::consts::LOG2_E + ROUNDER;
    let r = value - (rounded - ROUNDER) * std::f32::consts::LN_2;
    let series =
        ((((r * (1.0 / 120.0) + 1.0 / 24.0) * r + 1.0 / 6.0) * r + 0.5) * r + 1.0) * r + 1.0;
    (series.bitcast::<i32x16<S>>() + (rounded.bitcast::<i32x16<S>>() << 23)).bitcast()
}

/// The determinant of a symmetric matrix that is given as xx, xy and yy.
#[inline(always)]
pub fn determinant([xx, xy, yy]: [Lanes; 3]) -> Lanes {
    (xx * yy - xy * xy).max(1e-24)
}

/// The inverse of such a matrix.
#[inline(always)]
pub fn inverse(matrix @ [xx, xy, yy]: [Lanes; 3]) -> [Lanes; 3] {
    let scale = determinant(matrix).recip();
    [yy * scale, xy * scale * -1.0, xx * scale]
}

/// The trace of the product of two such matrices.
#[inline(always)]
pub fn trace(a: [Lanes; 3], b: [Lanes; 3]) -> Lanes {
    a[0] * b[0] + a[1] * b[1] * 2.0 + a[2] * b[2]
}

/// The outer product of a vector with itself, as such a matrix.
#[inline(always)]
pub fn outer([x, y]: [Lanes; 2]) -> [Lanes; 3] {
    [x * x, x * y, y * y]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ln_and_exp_agree_with_the_standard_ones() {
        for step in -150..150 {
            let power = Lanes::from_fn(|lane| (16 * step + lane as i32) as f32 / 50.0);
            let value = power.exp(Level::new());
            for ((power, value), back) in power.0.iter().zip(value.0).zip(value.ln(Level::new()).0)
            {
                assert!((value / power.exp() - 1.0).abs() < 1e-5, "exp {power}");
                assert!((back - value.ln()).abs() < 1e-5, "ln {value}");
            }
        }
    }
}
