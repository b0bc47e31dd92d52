//! Strided matrices, read in place.

use hapweave::{Error, Result};
use libc::c_void;
use ndarray::{ArrayView2, Axis, ShapeBuilder};

/// The type of the values of a matrix or column.
pub type hpw_type = i32;

/// `int8_t`. In an input, a negative value is missing.
pub const HPW_INT8: hpw_type = 1;
/// `uint8_t`. In an input, 255 is missing.
pub const HPW_UINT8: hpw_type = 2;
/// `int32_t`. In an input, a negative value is missing, as R's `NA` is.
pub const HPW_INT32: hpw_type = 3;
/// `int64_t`; columns only.
pub const HPW_INT64: hpw_type = 4;
/// `float`. NaN is missing.
pub const HPW_FLOAT: hpw_type = 5;
/// `double`. NaN is missing.
pub const HPW_DOUBLE: hpw_type = 6;
/// `const char *`; columns only.
pub const HPW_TEXT: hpw_type = 7;

/// A view of numbers: the value in row `r` and column `c` is
/// `data[r * row_stride + c * column_stride]`. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct hpw_matrix {
    /// The value in the first row and column.
    pub data: *const c_void,
    /// The type of the values.
    pub element_type: hpw_type,
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// Counted in values, and may be negative. If both strides are 0, rows follow one another.
    pub row_stride: isize,
    /// Counted in values, and may be negative.
    pub column_stride: isize,
}

impl hpw_matrix {
    /// # Safety
    /// `T` is the element type, and every value that the shape and strides reach is readable.
    pub(crate) unsafe fn view<'a, T>(&self) -> Result<ArrayView2<'a, T>> {
        let (data, shape) = (self.data.cast::<T>(), [self.rows, self.columns]);
        let strides = match [self.row_stride, self.column_stride] {
            [0, 0] => [self.columns as isize, 1],
            strides => strides,
        };
        if data.is_null() || !data.is_aligned() || shape.contains(&0) {
            return Err(Error::usage("the matrix is empty, or its data is NULL or misaligned"));
        }
        let spans =
            [0, 1].map(|axis| (shape[axis] as u128 - 1) * strides[axis].unsigned_abs() as u128);
        let limit = (isize::MAX as usize / size_of::<T>()) as u128;
        if spans[0] + spans[1] >= limit || shape[0] as u128 * shape[1] as u128 > limit {
            return Err(Error::usage("the matrix's shape and strides overflow"));
        }
        // ndarray takes the lowest address and forward strides; an axis is then turned round.
        let backwards = || (0..2).filter(|&axis| strides[axis] < 0);
        let lowest = data.wrapping_sub(backwards().map(|axis| spans[axis] as usize).sum());
        // SAFETY: by this function's contract, and no offset overflows.
        let mut view = unsafe {
            ArrayView2::from_shape_ptr(shape.strides(strides.map(isize::unsigned_abs)), lowest)
        };
        backwards().for_each(|axis| view.invert_axis(Axis(axis)));
        Ok(view)
    }
}
