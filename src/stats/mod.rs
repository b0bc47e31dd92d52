//! Statistics that know nothing of the rest of the library.

mod fisher;
mod hardy_weinberg;
mod moments;
mod numbers;
mod power;
mod roc;

pub use fisher::Fisher;
pub use hardy_weinberg::hardy_weinberg;
pub use moments::{Moments, shared_ones};
pub use numbers::{Product, draw_index, entropy_bits, mean_and_standard_error};
pub use power::{AllelicTest, normal_quantile};
pub use roc::{DeLong, Levels, Roc};
