//! Results: named tables, matrices and bytes that C reads in place.

use std::{any::Any, ffi::CString, ptr, rc::Rc};

use hapweave::{Column, Table, ffi};
use libc::{c_char, c_void};
use ndarray::{Array2, ArrayView2};

use crate::{
    error::free,
    items::{HPW_BYTES, HPW_MATRIX, HPW_TABLE, hpw_bytes, hpw_item, hpw_kind},
    matrix::{Element, HPW_DOUBLE, HPW_INT64, HPW_TEXT, hpw_matrix},
    table::{hpw_column, hpw_table},
};

const END: hpw_item = hpw_item { name: ptr::null(), kind: 0, value: ptr::null() };

/// What a job returns: tables, matrices and bytes by name.
pub struct hpw_result {
    /// The last is the end mark.
    items: Vec<hpw_item>,
    /// Whatever the items point into. An `Rc`, unlike a `Box`, may move while that is so.
    kept: Vec<Rc<dyn Any>>,
}

impl hpw_result {
    pub(crate) fn new() -> Self {
        Self { items: vec![END], kept: Vec::new() }
    }

    fn keep<T: 'static>(&mut self, value: T) -> Rc<T> {
        let kept = Rc::new(value);
        self.kept.push(kept.clone());
        kept
    }

    fn name(&mut self, name: &str) -> *const c_char {
        self.keep::<CString>(ffi::c_string(name)).as_ptr()
    }

    fn add<T: 'static>(&mut self, name: &str, kind: hpw_kind, view: T) {
        let item =
            hpw_item { name: self.name(name), kind, value: Rc::as_ptr(&self.keep(view)).cast() };
        self.items.insert(self.items.len() - 1, item);
    }

    pub(crate) fn add_table(&mut self, name: &str, table: Table) {
        let rows = table.rows();
        let view = |(name, column): (String, Column)| {
            let (element_type, data) = match column {
                Column::Integer(values) => (HPW_INT64, self.keep(values).as_ptr().cast()),
                Column::Real(values) => (HPW_DOUBLE, self.keep(values).as_ptr().cast()),
                Column::Text(texts) => {
                    (HPW_TEXT, self.keep(texts.into_c_strings()).1.as_ptr().cast())
                }
            };
            hpw_column { name: self.name(&name), element_type, data }
        };
        let columns = Vec::from_iter(table.into_columns().into_iter().map(view));
        let (column_count, columns) = (columns.len(), self.keep(columns).as_ptr());
        self.add(name, HPW_TABLE, hpw_table { rows, column_count, columns });
    }

    pub(crate) fn add_matrix<T: Element + 'static>(&mut self, name: &str, matrix: Array2<T>) {
        self.add_view(name, &Rc::new(matrix), |matrix| matrix.view());
    }

    /// Adds a matrix that lies inside `owner`, without a copy.
    pub(crate) fn add_view<O: 'static, T: Element>(
        &mut self,
        name: &str,
        owner: &Rc<O>,
        view: impl FnOnce(&O) -> ArrayView2<'_, T>,
    ) {
        self.kept.push(owner.clone());
        self.add(name, HPW_MATRIX, hpw_matrix::from(view(owner)));
    }

    pub(crate) fn add_bytes(&mut self, name: &str, bytes: Vec<u8>) {
        let bytes = self.keep(bytes);
        self.add(name, HPW_BYTES, hpw_bytes { data: bytes.as_ptr().cast(), size: bytes.len() });
    }
}

/// The parts of a result, as a list that ends at a NULL name.
///
/// They are the result's, and live as long. NULL gives NULL. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_result_items(result: *const hpw_result) -> *const hpw_item {
    // SAFETY: the pointer is null or a live handle.
    unsafe { result.as_ref() }.map_or(ptr::null(), |result| result.items.as_ptr())
}

unsafe fn find(result: *const hpw_result, name: *const c_char, kind: hpw_kind) -> *const c_void {
    // SAFETY: the header's contract covers both pointers, and the names are the result's own.
    let find = || unsafe {
        let (items, name) = (&result.as_ref()?.items, ffi::text(name, "name").ok()?);
        let is_named = |item: &&hpw_item| ffi::text(item.name, "").is_ok_and(|own| own == name);
        items.iter().filter(|item| item.kind == kind).find(is_named)
    };
    find().map_or(ptr::null(), |item| item.value)
}

/// The table of this name, or NULL if the result has none.
///
/// It is the result's, and lives as long. A NULL argument gives NULL. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_result_table(
    result: *const hpw_result,
    name: *const c_char,
) -> *const hpw_table {
    // SAFETY: the header's contract covers both pointers.
    unsafe { find(result, name, HPW_TABLE) }.cast()
}

/// The matrix of this name, or NULL if the result has none. Its values need not be adjacent.
///
/// It is the result's, and lives as long. A NULL argument gives NULL. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_result_matrix(
    result: *const hpw_result,
    name: *const c_char,
) -> *const hpw_matrix {
    // SAFETY: the header's contract covers both pointers.
    unsafe { find(result, name, HPW_MATRIX) }.cast()
}

/// The bytes of this name, or NULL if the result has none.
///
/// They are the result's, and live as long. A NULL argument gives NULL. Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_result_bytes(
    result: *const hpw_result,
    name: *const c_char,
) -> *const hpw_bytes {
    // SAFETY: the header's contract covers both pointers.
    unsafe { find(result, name, HPW_BYTES) }.cast()
}

/// Frees a result with all of its parts.
///
/// It accepts NULL, and cannot fail. Threads: any, once no other uses the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpw_result_free(result: *mut hpw_result) {
    // SAFETY: the caller gives the handle up.
    unsafe { free(result) }
}
