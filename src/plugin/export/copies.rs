//! The windows and observations that the host lends, copied into the types that a model takes.

use std::sync::Mutex;

use crate::{
    Result,
    data::{BitMatrix, Window},
    ffi,
    haplotype::Observed,
    plugin::abi::{hpw_bits, hpw_observed, hpw_window},
};

/// Larger copies are freed after their call, so that a model at rest holds little.
const MOST_KEPT_WORDS: usize = 1 << 12;

/// Room that small calls share: phasing makes many, and each is so short that allocation counts.
#[derive(Default)]
pub struct Copies(Mutex<(Window, Observed)>);

impl Copies {
    /// Runs `body` on copies. A call that finds the room in use makes its own.
    ///
    /// # Safety
    /// Both are the host's, lent for this call.
    pub unsafe fn with(
        &self,
        window: *const hpw_window,
        observed: *const hpw_observed,
        body: impl FnOnce(&Window, &Observed) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: by this function's contract. The host gives an entry for each row.
        unsafe {
            let hpw_observed { alleles, missing, sites } = ffi::required(observed, "observed")?;
            let size = words(&ffi::required(window, "window")?.alleles) + words(alleles);
            let mut kept = (size <= MOST_KEPT_WORDS).then(|| self.0.try_lock().ok()).flatten();
            let mut own = Default::default();
            let (window_copy, copy) = kept.as_deref_mut().unwrap_or(&mut own);
            copy_window(window, window_copy)?;
            ffi::slice(*sites, alleles.rows, "sites")?.clone_into(&mut copy.sites);
            copy_bits(alleles, &mut copy.alleles)?;
            copy_bits(missing, &mut copy.missing)?;
            body(window_copy, copy)
        }
    }
}

fn words(bits: &hpw_bits) -> usize {
    bits.rows * bits.columns.div_ceil(64)
}

unsafe fn copy_bits(bits: &hpw_bits, copy: &mut BitMatrix) -> Result<()> {
    // SAFETY: the host gives as many words as the shape needs.
    copy.assign(bits.rows, bits.columns, unsafe { ffi::slice(bits.words, words(bits), "words") }?)
}

/// # Safety
/// `window` is the host's, lent for this call.
pub unsafe fn copy_window(window: *const hpw_window, copy: &mut Window) -> Result<()> {
    // SAFETY: the host gives an entry for each row.
    unsafe {
        let hpw_window { alleles, sites, position_cm } = ffi::required(window, "window")?;
        ffi::slice(*sites, alleles.rows, "sites")?.clone_into(&mut copy.rows);
        ffi::slice(*position_cm, alleles.rows, "position_cm")?.clone_into(&mut copy.positions_cm);
        copy_bits(alleles, &mut copy.alleles)
    }
}
