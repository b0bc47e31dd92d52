//! What the C API and both sides of the plugin interface share.

#![allow(unsafe_code, reason = "this is the C boundary")]
#![allow(non_camel_case_types, reason = "the names are those of the headers")]

mod panics;
mod pointers;
mod status;

pub use panics::contain;
pub use pointers::{c_string, optional_text, required, sized, slice, slice_mut, text};
pub use status::*;

pub use crate::error::try_collected;
