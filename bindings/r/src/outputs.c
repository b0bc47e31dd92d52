/* A result as a list of data frames, matrices and raw vectors. */

#include <limits.h>

#include "shim.h"

/* A shorter table is copied at once, so that it does not keep a large result alive. */
#define LEAST_VIEWED_ROWS 256

static SEXP name_from(const char *name) { return Rf_mkCharCE(name, CE_UTF8); }

static int fits_integers(const int64_t *values, size_t count) {
    int fits = 1;
    for (size_t row = 0; row < count; row++) {
        fits &= (values[row] >= -INT_MAX && values[row] <= INT_MAX) || values[row] == INT64_MIN;
    }
    return fits;
}

static SEXP column_from(SEXP result, const hpw_column *column, size_t rows) {
    if (column->element_type == HPW_TEXT) return text_view(result, column->data, rows);
    hpw_matrix values = {column->data, column->element_type, rows, 1, 1, rows};
    int is_integer = column->element_type == HPW_INT64 && fits_integers(column->data, rows);
    return number_view(result, &values, is_integer ? INTSXP : REALSXP);
}

static SEXP frame_from(SEXP result, const hpw_table *table) {
    if (table->rows > INT_MAX) refuse("the table is too long for a data frame; write it to a file");
    SEXP frame = PROTECT(Rf_allocVector(VECSXP, table->column_count));
    SEXP names = PROTECT(Rf_allocVector(STRSXP, table->column_count));
    for (size_t index = 0; index < table->column_count; index++) {
        SEXP view = column_from(result, &table->columns[index], table->rows);
        SET_VECTOR_ELT(frame, index, view);
        if (table->rows < LEAST_VIEWED_ROWS) {
            DATAPTR_RO(view);
            SET_VECTOR_ELT(frame, index, R_altrep_data2(view));
        }
        SET_STRING_ELT(names, index, name_from(table->columns[index].name));
    }
    /* R's compact form of the row names 1 to n. */
    SEXP rows = PROTECT(Rf_allocVector(INTSXP, table->rows > 0 ? 2 : 0));
    if (table->rows > 0) {
        INTEGER(rows)[0] = NA_INTEGER;
        INTEGER(rows)[1] = -(int)table->rows;
    }
    Rf_setAttrib(frame, R_NamesSymbol, names);
    Rf_setAttrib(frame, R_RowNamesSymbol, rows);
    Rf_setAttrib(frame, R_ClassSymbol, PROTECT(Rf_mkString("data.frame")));
    UNPROTECT(4);
    return frame;
}

static SEXP array_from(SEXP result, const hpw_matrix *matrix) {
    if (matrix->rows > INT_MAX || matrix->columns > INT_MAX) refuse("the matrix is too long for R");
    SEXP view = PROTECT(number_view(result, matrix, matrix->element_type == HPW_INT8 ? INTSXP : REALSXP));
    SEXP shape = PROTECT(Rf_allocVector(INTSXP, 2));
    INTEGER(shape)[0] = (int)matrix->rows;
    INTEGER(shape)[1] = (int)matrix->columns;
    Rf_setAttrib(view, R_DimSymbol, shape);
    UNPROTECT(2);
    return view;
}

SEXP raw_from(const hpw_bytes *bytes) {
    SEXP raw = Rf_allocVector(RAWSXP, bytes->size);
    if (bytes->size > 0) memcpy(RAW(raw), bytes->data, bytes->size);
    return raw;
}

double bytes_in(const hpw_result *result) {
    double bytes = 0;
    for (const hpw_item *item = hpw_result_items(result); item && item->name; item++) {
        if (item->kind == HPW_TABLE) {
            const hpw_table *table = item->value;
            bytes += 16.0 * table->rows * table->column_count;
        } else if (item->kind == HPW_MATRIX) {
            const hpw_matrix *matrix = item->value;
            bytes += (matrix->element_type == HPW_INT8 ? 1.0 : 4.0) * matrix->rows * matrix->columns;
        }
    }
    return bytes;
}

SEXP list_from(SEXP result) {
    const hpw_item *items = hpw_result_items(contents_of(result, RESULT));
    int count = 0, is_viewed = 0;
    while (items[count].name) count++;
    SEXP list = PROTECT(Rf_allocVector(VECSXP, count));
    SEXP names = PROTECT(Rf_allocVector(STRSXP, count));
    for (int index = 0; index < count; index++) {
        const hpw_item *item = &items[index];
        SET_STRING_ELT(names, index, name_from(item->name));
        if (item->kind == HPW_TABLE) {
            const hpw_table *table = item->value;
            SET_VECTOR_ELT(list, index, frame_from(result, table));
            is_viewed |= table->rows >= LEAST_VIEWED_ROWS;
        } else if (item->kind == HPW_MATRIX) {
            SET_VECTOR_ELT(list, index, array_from(result, item->value));
            is_viewed = 1;
        } else if (item->kind == HPW_BYTES) {
            SET_VECTOR_ELT(list, index, raw_from(item->value));
        }
    }
    Rf_setAttrib(list, R_NamesSymbol, names);
    if (!is_viewed) release(result);
    UNPROTECT(2);
    return list;
}
