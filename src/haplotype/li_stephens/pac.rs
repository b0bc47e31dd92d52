//! The product of approximate conditionals (Li and Stephens 2003): the likelihood of a whole panel.
//!
//! Each haplotype copies the `k` before it, with the switch rate that `k` templates give and the
//! mismatch probability `θ / 2(k + θ)`. The likelihood is the mean over random orders.

use rand::seq::SliceRandom;

use super::{
    LiStephens,
    kernel::{self, Chain, Scratch, Weights},
};
use crate::{Context, Error, Result, data::Window};

impl LiStephens {
    /// The natural logarithm of the PAC likelihood of the window's haplotypes, over `orders` random
    /// orders. The model's rates are taken to be those for `panel_size` templates.
    pub fn pac_log_likelihood(
        &self,
        window: &Window,
        panel_size: usize,
        orders: usize,
        context: &Context,
    ) -> Result<f64> {
        let (sites, haplotypes) = (window.rows.len(), window.alleles.columns());
        if orders == 0 || haplotypes == 0 {
            return Err(Error::usage("the PAC likelihood needs a haplotype and an order"));
        }
        let theta = 1.0 / (1..haplotypes.max(2)).map(|m| 1.0 / m as f64).sum::<f64>();
        let places = self.places(window.positions_cm.iter().copied());
        let by_haplotype = window.alleles.transposed()?;
        let mut logs = Vec::new();
        for index in 0..orders {
            let mut order: Vec<_> = (0..haplotypes).collect();
            order.shuffle(&mut context.random("pac", index as u64));
            let alleles = by_haplotype.select_rows(order.into_iter())?.transposed()?;
            let conditionals =
                context.map_with(haplotypes - 1, Scratch::default, |scratch, before| {
                    let templates = before + 1;
                    let mismatch = (theta / (2.0 * (templates as f64 + theta))) as f32;
                    let scale = panel_size as f64 / templates as f64;
                    let chain = Chain {
                        simd: context.simd(),
                        weights: &Weights::new((0..templates).map(|_| 1.0 / templates as f32)),
                        alleles: &alleles,
                        switches: &kernel::switches(
                            &places.iter().map(|place| place * scale).collect::<Vec<_>>(),
                        ),
                        emissions: &(0..sites)
                            .map(|site| {
                                kernel::emission(Some(alleles.get(site, templates)), mismatch)
                            })
                            .collect::<Vec<_>>(),
                    };
                    Ok(chain.log_likelihood(scratch))
                })?;
            logs.push(conditionals.iter().sum::<f64>() - sites as f64 * std::f64::consts::LN_2);
        }
        let largest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        Ok(largest
            + libm::log(
                logs.iter().map(|log| libm::exp(log - largest)).sum::<f64>() / orders as f64,
            ))
    }
}
