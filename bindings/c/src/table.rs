//! Tables, which have one form on the way in and on the way out.

use std::ptr;

use hapweave::{
    Column, Error, Result, Table, Texts,
    ffi::{self, hpw_status, try_collected},
};
use libc::{c_char, c_void};

use crate::{
    error::{guard, hpw_error},
    matrix::{HPW_DOUBLE, HPW_FLOAT, HPW_INT32, HPW_INT64, HPW_TEXT, Int32, hpw_type},
};

/// One column of a table. This struct never grows.
#[repr(C)]
pub struct hpw_column {
    /// The name.
    pub name: *const c_char,
    /// In a result, `HPW_INT64`, `HPW_DOUBLE` or `HPW_TEXT`. An input may also have `HPW_INT32` or
    /// `HPW_FLOAT`, and numbers where text is wanted.
    pub element_type: hpw_type,
    /// An array with a value for each row.
    pub data: *const c_void,
}

/// Named columns of one length. A job ignores columns that it does not know, and later versions may
/// add columns to a result. This struct never grows.
#[repr(C)]
pub struct hpw_table {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub column_count: usize,
    /// The columns.
    pub columns: *const hpw_column,
}

/// The values of the column of this name and type, or NULL if the table has none.
///
/// They are the table's, and live as long. A NULL argument gives NULL. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_table_column(
    table: *const hpw_table,
    name: *const c_char,
    element_type: hpw_type,
) -> *const c_void {
    // SAFETY: the header's contract covers every pointer.
    let find = || unsafe {
        let (table, name) = (table.as_ref()?, ffi::text(name, "name").ok()?);
        let mut columns = ffi::slice(table.columns, table.column_count, "columns").ok()?.iter();
        let found = columns.find(|own| ffi::text(own.name, "name").is_ok_and(|own| own == name))?;
        (found.element_type == element_type).then_some(found.data)
    };
    find().unwrap_or(ptr::null())
}

/// Writes a table as JSON if `path` ends in .json, as CSV if in .csv, and otherwise as TSV. A further
/// .gz compresses it.
///
/// Neither argument may be NULL. A failure leaves any earlier file as it was. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_table_write(
    table: *const hpw_table,
    path: *const c_char,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe { guard(error, || write(&table_from(table)?, ffi::text(path, "path")?)) }
}

#[cfg(feature = "io")]
fn write(table: &Table, path: &str) -> Result<()> {
    hapweave::io::TableWriter::create(path.as_ref())?.write(table)
}

#[cfg(not(feature = "io"))]
fn write(_: &Table, _: &str) -> Result<()> {
    Err(crate::items::no_files())
}

/// Whole numbers, unless one is missing, which only a real number can be.
fn numbers(values: impl ExactSizeIterator<Item = Option<i64>> + Clone) -> Result<Column> {
    if values.clone().all(|value| value.is_some()) {
        return try_collected(values.map(Option::unwrap_or_default)).map(Column::Integer);
    }
    try_collected(values.map(|value| value.map_or(f64::NAN, |own| own as f64))).map(Column::Real)
}

unsafe fn column_from(column: &hpw_column, rows: usize) -> Result<Column> {
    // SAFETY: the caller vouches for `rows` values, and each arm names their type.
    unsafe {
        match column.element_type {
            HPW_INT32 => {
                let values = ffi::slice::<Int32>(column.data.cast(), rows, "data")?.iter();
                let values = values.map(|&value| f64::from(value));
                numbers(values.map(|value| (!value.is_nan()).then_some(value as i64)))
            }
            HPW_INT64 => {
                let values = ffi::slice::<i64>(column.data.cast(), rows, "data")?.iter();
                numbers(values.map(|&value| (value != i64::MIN).then_some(value)))
            }
            HPW_FLOAT => {
                let values = ffi::slice::<f32>(column.data.cast(), rows, "data")?.iter();
                try_collected(values.map(|&value| value.into())).map(Column::Real)
            }
            HPW_DOUBLE => {
                try_collected(ffi::slice(column.data.cast(), rows, "data")?.iter().copied())
                    .map(Column::Real)
            }
            HPW_TEXT => {
                let mut texts = Texts::default();
                for &entry in ffi::slice(column.data.cast(), rows, "data")? {
                    texts.try_push(ffi::optional_text(entry, "an entry")?.unwrap_or_default())?;
                }
                Ok(Column::Text(texts))
            }
            other => Err(Error::usage(format!("a column cannot have the element type {other}"))),
        }
    }
}

/// Copies a host's table. Missing text becomes empty.
///
/// # Safety
/// `table` is null or valid as the header describes.
pub unsafe fn table_from(table: *const hpw_table) -> Result<Table> {
    // SAFETY: by this function's contract.
    unsafe {
        let table = ffi::required(table, "the table")?;
        ffi::slice(table.columns, table.column_count, "columns")?.iter().try_fold(
            Table::new(),
            |all, own| {
                let name = ffi::text(own.name, "a column's name")?;
                let column = column_from(own, table.rows)
                    .map_err(|error| error.at(format!("column {name}")))?;
                Ok(all.with(name, column))
            },
        )
    }
}
