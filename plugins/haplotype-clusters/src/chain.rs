//! The parameters of a run of sites, and their saved form.

use hapweave::{Error, Result};

/// The haplotypes of a batch. A chain's width is a multiple of it too, and spare clusters have no weight.
pub const LANES: usize = 16;

pub const MAX_CLUSTERS: usize = 256;

/// `jump` and `alt` have a row of `width` numbers for each site.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    pub width: usize,
    /// The chance of keeping the last site's cluster without a jump.
    pub stay: Vec<f32>,
    /// The chance of a jump to each cluster. With `stay` they add up to 1.
    pub jump: Vec<f32>,
    /// The chance of ALT in each cluster.
    pub alt: Vec<f32>,
}

/// Zeros whose number the input sets, so that a failed allocation does not abort the host.
pub fn zeros<T: Clone + Default>(count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(count)?;
    values.resize(count, T::default());
    Ok(values)
}

impl Chain {
    pub fn zeros(sites: usize, width: usize) -> Result<Self> {
        Ok(Self {
            width,
            stay: zeros(sites)?,
            jump: zeros(sites * width)?,
            alt: zeros(sites * width)?,
        })
    }

    pub fn sites(&self) -> usize {
        self.stay.len()
    }

    /// Where a site's row lies.
    #[inline(always)]
    pub fn row(&self, site: usize) -> std::ops::Range<usize> {
        site * self.width..(site + 1) * self.width
    }

    /// Puts `part` in place, from the site `first` on.
    pub fn set(&mut self, first: usize, part: &Self) {
        self.stay[first..][..part.sites()].copy_from_slice(&part.stay);
        self.jump[first * self.width..][..part.jump.len()].copy_from_slice(&part.jump);
        self.alt[first * self.width..][..part.alt.len()].copy_from_slice(&part.alt);
    }

    /// The width, then `stay`, `jump` and `alt`, all as little-endian `f32`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let parts = [&[self.width as f32][..], &self.stay, &self.jump, &self.alt];
        parts.into_iter().flatten().flat_map(|number| number.to_le_bytes()).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = || Error::input("the saved model is damaged; run fit again");
        let ([width, numbers @ ..], []) = bytes.as_chunks() else { return Err(damaged()) };
        let width = f32::from_le_bytes(*width) as usize;
        if !(LANES..=MAX_CLUSTERS).contains(&width)
            || !width.is_multiple_of(LANES)
            || !numbers.len().is_multiple_of(1 + 2 * width)
        {
            return Err(damaged());
        }
        let mut chain = Self::zeros(numbers.len() / (1 + 2 * width), width)?;
        let places = chain.stay.iter_mut().chain(&mut chain.jump).chain(&mut chain.alt);
        for (place, &number) in places.zip(numbers) {
            *place = Some(f32::from_le_bytes(number))
                .filter(|p| (0.0..=1.0).contains(p))
                .ok_or_else(damaged)?;
        }
        Ok(chain)
    }
}
