//! Strided matrices, read in place.

use std::marker::PhantomData;

use hapweave::{Error, Result, data::Allele, ffi};
use libc::c_void;
use ndarray::{ArrayView2, Axis, ShapeBuilder};

/// The type of the values of a matrix or column.
pub type hpw_type = i32;

/// `int8_t`; matrices only. A negative genotype is missing.
pub const HPW_INT8: hpw_type = 1;
/// `uint8_t`; matrices only. A genotype of 255 is missing.
pub const HPW_UINT8: hpw_type = 2;
/// `int32_t`. `INT32_MIN`, which is R's `NA`, is missing, and so is any negative genotype.
pub const HPW_INT32: hpw_type = 3;
/// `int64_t`; columns only. `INT64_MIN` is missing.
pub const HPW_INT64: hpw_type = 4;
/// `float`. NaN is missing.
pub const HPW_FLOAT: hpw_type = 5;
/// `double`. NaN is missing.
pub const HPW_DOUBLE: hpw_type = 6;
/// `const char *`; columns only. NULL is missing.
pub const HPW_TEXT: hpw_type = 7;
/// `uint8_t` that is a genotype plus 1, or 0 if it is missing, as snpStats has them; matrices only.
pub const HPW_UINT8_FROM_1: hpw_type = 8;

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

/// A Rust type with the layout of a C element type.
pub trait Element: Copy + Sync {
    const TYPE: hpw_type;
}

macro_rules! elements {
    ($($kind:ty = $code:ident),*) => {$(
        impl Element for $kind {
            const TYPE: hpw_type = $code;
        }
    )*};
}
elements!(i8 = HPW_INT8, u8 = HPW_UINT8, Int32 = HPW_INT32, FromOne = HPW_UINT8_FROM_1);
elements!(f32 = HPW_FLOAT, f64 = HPW_DOUBLE);

/// A whole number, or R's `NA`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Int32(i32);

impl From<Int32> for f64 {
    fn from(Int32(value): Int32) -> Self {
        if value == i32::MIN { Self::NAN } else { value.into() }
    }
}

impl Allele for Int32 {
    fn number(self) -> Option<f64> {
        self.0.number()
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct FromOne(u8);

impl Allele for FromOne {
    fn number(self) -> Option<f64> {
        self.0.checked_sub(1).map(f64::from)
    }
}

/// Evaluates `body` with `view` as a view of `matrix`, whichever type of genotype it holds.
macro_rules! with_genotypes {
    ($matrix:expr, |$view:ident| $body:expr) => {
        $crate::matrix::with_genotypes!(
            $matrix, $view, $body, i8, u8, $crate::matrix::Int32, $crate::matrix::FromOne, f32, f64
        )
    };
    ($matrix:expr, $view:ident, $body:expr, $($kind:ty),*) => {
        match $matrix.element_type() {
            $(<$kind as $crate::matrix::Element>::TYPE => {
                let $view = $matrix.view::<$kind>()?;
                $body
            })*
            other => Err(hapweave::Error::usage(format!("genotypes cannot have the element type {other}"))),
        }
    };
}
pub(crate) use with_genotypes;

impl<T: Element> From<ArrayView2<'_, T>> for hpw_matrix {
    fn from(view: ArrayView2<T>) -> Self {
        let ((rows, columns), strides) = (view.dim(), view.strides());
        let (data, row_stride, column_stride) = (view.as_ptr().cast(), strides[0], strides[1]);
        Self { data, element_type: T::TYPE, rows, columns, row_stride, column_stride }
    }
}

/// A matrix whose values the host vouches for.
#[derive(Clone, Copy)]
pub struct Matrix<'a>(hpw_matrix, PhantomData<&'a ()>);

impl<'a> Matrix<'a> {
    /// # Safety
    /// `matrix` is null, or every value that its shape and strides reach is readable for `'a`.
    pub unsafe fn new(matrix: *const hpw_matrix, name: &str) -> Result<Self> {
        // SAFETY: by this function's contract.
        Ok(Self(*unsafe { ffi::required(matrix, name) }?, PhantomData))
    }

    pub fn element_type(&self) -> hpw_type {
        self.0.element_type
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.0.rows, self.0.columns]
    }

    pub fn view<T: Element>(&self) -> Result<ArrayView2<'a, T>> {
        if self.element_type() != T::TYPE {
            return Err(Error::usage("the matrices differ in element type"));
        }
        let (data, shape) = (self.0.data.cast::<T>(), self.shape());
        let strides = match [self.0.row_stride, self.0.column_stride] {
            [0, 0] => [shape[1] as isize, 1],
            strides => strides,
        };
        if data.is_null() || !data.is_aligned() || shape.contains(&0) {
            return Err(Error::usage("the matrix is empty, or its data is NULL or misaligned"));
        }
        let spans =
            [0, 1].map(|axis| (shape[axis] as u128 - 1) * strides[axis].unsigned_abs() as u128);
        let limit = (isize::MAX as usize / size_of::<T>()) as u128;
        if spans[0].saturating_add(spans[1]) >= limit || shape[0] as u128 * shape[1] as u128 > limit
        {
            return Err(Error::usage("the matrix's shape and strides overflow"));
        }
        // ndarray takes the lowest address and forward strides; an axis is then turned round.
        let backwards = || (0..2).filter(|&axis| strides[axis] < 0);
        let lowest = data.wrapping_sub(backwards().map(|axis| spans[axis] as usize).sum());
        // SAFETY: by the contract of `new`, the type is right, and no offset overflows.
        let mut view = unsafe {
            ArrayView2::from_shape_ptr(shape.strides(strides.map(isize::unsigned_abs)), lowest)
        };
        backwards().for_each(|axis| view.invert_axis(Axis(axis)));
        Ok(view)
    }
}
