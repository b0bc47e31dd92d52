//! Results: named tables and matrices that C reads in place.

use std::{ffi::CString, ptr, sync::OnceLock};

use hapweave::{Column, Error, Registry, Result, Table, io::TableWriter, jobs};
use libc::{c_char, c_void};
use ndarray::Array2;

use crate::{
    arguments::{self, c_string, free, optional_text, required, text, write},
    error::{create, guard, hpw_error, hpw_status},
    matrix::{HPW_DOUBLE, HPW_FLOAT, HPW_INT64, HPW_TEXT, hpw_matrix, hpw_type},
};

/// What a job returns: tables and matrices by name. The job's function lists them.
#[derive(Default)]
pub struct hpw_result {
    tables: Vec<(String, hpw_table)>,
    matrices: Vec<(&'static str, Array2<f32>)>,
}

/// Named, typed columns of one length. A table belongs to its result, and lives as long.
pub struct hpw_table {
    table: Table,
    /// The name of each column and, once C asks for it, its text.
    columns: Vec<(CString, OnceLock<Vec<*const c_char>>)>,
}

/// One column of a table, valid as long as the table. This struct never grows.
#[repr(C)]
pub struct hpw_column {
    /// The name.
    pub name: *const c_char,
    /// `HPW_INT64`, `HPW_DOUBLE` or `HPW_TEXT`.
    pub element_type: hpw_type,
    /// The number of values.
    pub rows: usize,
    /// An array of that type.
    pub data: *const c_void,
}

impl hpw_result {
    pub(crate) fn with_table(mut self, name: &str, table: Table) -> Self {
        let columns =
            table.columns().iter().map(|(name, _)| (c_string(name), OnceLock::new())).collect();
        self.tables.push((name.to_owned(), hpw_table { table, columns }));
        self
    }

    pub(crate) fn with_matrix(mut self, name: &'static str, matrix: Array2<f32>) -> Self {
        self.matrices.push((name, matrix));
        self
    }
}

impl hpw_table {
    fn column(&self, index: usize) -> Result<hpw_column> {
        let (name, text) = self
            .columns
            .get(index)
            .ok_or_else(|| Error::usage(format!("the table has no column {index}")))?;
        let (element_type, data) = match &self.table.columns()[index].1 {
            Column::Integer(values) => (HPW_INT64, values.as_ptr().cast()),
            Column::Real(values) => (HPW_DOUBLE, values.as_ptr().cast()),
            Column::Text(values) => {
                (HPW_TEXT, text.get_or_init(|| values.c_strings().collect()).as_ptr().cast())
            }
        };
        Ok(hpw_column { name: name.as_ptr(), element_type, rows: self.table.rows(), data })
    }
}

/// The place of `name` among `names`, or the first place if it is `None`.
fn find<'a>(kind: &str, name: Option<&str>, names: impl Iterator<Item = &'a str>) -> Result<usize> {
    let names: Vec<_> = names.collect();
    names.iter().position(|&own| name.is_none_or(|name| name == own)).ok_or_else(|| {
        Error::usage(format!(
            "there is no {kind} {}; the known ones are: {}",
            name.unwrap_or("at all"),
            names.join(", ")
        ))
    })
}

/// Lists every method and job with its parameters, in the table "methods":
/// kind, name, parameter, default, description.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_methods(
    context: *const crate::context::hpw_context,
    out: *mut *mut hpw_result,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        create(out, error, || {
            crate::context::context_from(context)?;
            Ok(hpw_result::default().with_table("methods", jobs::methods(&Registry::new())))
        })
    }
}

/// Lends a table of a result. `name` may be NULL for the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_result_table(
    result: *const hpw_result,
    name: *const c_char,
    out: *mut *const hpw_table,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        guard(error, || {
            write(out, ptr::null())?;
            let tables = &required(result, "result")?.tables;
            write(
                out,
                &tables[find(
                    "table",
                    optional_text(name, "name")?,
                    tables.iter().map(|table| table.0.as_str()),
                )?]
                .1,
            )
        })
    }
}

/// Describes a matrix of a result, whose values live as long as the result. `name` may be NULL for
/// the first. `out` is unchanged after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_result_matrix(
    result: *const hpw_result,
    name: *const c_char,
    out: *mut hpw_matrix,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        guard(error, || {
            let matrices = &required(result, "result")?.matrices;
            let (_, matrix) = &matrices[find(
                "matrix",
                optional_text(name, "name")?,
                matrices.iter().map(|matrix| matrix.0),
            )?];
            let ((rows, columns), strides) = (matrix.dim(), matrix.strides());
            write(
                out,
                hpw_matrix {
                    data: matrix.as_ptr().cast(),
                    element_type: HPW_FLOAT,
                    rows,
                    columns,
                    row_stride: strides[0],
                    column_stride: strides[1],
                },
            )
        })
    }
}

/// Frees a result with its tables and matrices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_result_free(result: *mut hpw_result) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(result) }
}

/// Gives the numbers of rows and columns, which are unchanged after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_table_shape(
    table: *const hpw_table,
    rows: *mut usize,
    columns: *mut usize,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        guard(error, || {
            let table = &required(table, "table")?.table;
            write(rows, table.rows()).and_then(|()| write(columns, table.columns().len()))
        })
    }
}

/// Describes the column of this name. `out` is unchanged after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_table_column(
    table: *const hpw_table,
    name: *const c_char,
    out: *mut hpw_column,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        guard(error, || {
            let table = required(table, "table")?;
            let names = table.table.columns().iter().map(|(name, _)| name.as_str());
            write(out, table.column(find("column", Some(text(name, "name")?), names)?)?)
        })
    }
}

/// Describes the column of this index, counted from 0. `out` is unchanged after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_table_column_at(
    table: *const hpw_table,
    index: usize,
    out: *mut hpw_column,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe { guard(error, || write(out, required(table, "table")?.column(index)?)) }
}

/// Writes a table as JSON if `path` ends in .json, as CSV if in .csv, and otherwise as TSV.
/// A failure leaves any earlier file as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_table_write(
    table: *const hpw_table,
    path: *const c_char,
    error: *mut *mut hpw_error,
) -> hpw_status {
    // SAFETY: the header's contract covers every pointer.
    unsafe {
        guard(error, || {
            required(table, "table")
                .and_then(|table| TableWriter::create(arguments::path(path)?)?.write(&table.table))
        })
    }
}
