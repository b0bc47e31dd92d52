/* Character vectors whose strings are made when they are read, since R hashes each new one.
 *
 * data1 is the source until every string is made: a pointer to a result's column, or the list of
 * columns from which sites get their names. data2 keeps the strings so far, where "" is one not yet made.
 */

#include <stdio.h>

#include "shim.h"

enum { CHROM, POSITION, ID, REFERENCE, ALTERNATE, SITE_COLUMNS };

static R_altrep_class_t text_class;

SEXP text_view(SEXP result, const char *const *texts, R_xlen_t length) {
    SEXP count = PROTECT(Rf_ScalarReal((double)length));
    SEXP source = PROTECT(R_MakeExternalPtr((void *)texts, count, result));
    SEXP vector = R_new_altrep(text_class, source, R_NilValue);
    UNPROTECT(2);
    return vector;
}

SEXP site_names(SEXP columns) {
    if (TYPEOF(columns) != VECSXP || XLENGTH(columns) != SITE_COLUMNS) refuse("sites are needed");
    for (int index = 0; index < SITE_COLUMNS; index++) {
        SEXP column = VECTOR_ELT(columns, index);
        if (TYPEOF(column) != (index == POSITION ? INTSXP : STRSXP) ||
            XLENGTH(column) != XLENGTH(VECTOR_ELT(columns, CHROM))) {
            refuse("sites are needed");
        }
    }
    return R_new_altrep(text_class, columns, R_NilValue);
}

SEXP under_texts(SEXP vector, const char *const **texts) {
    if (!R_altrep_inherits(vector, text_class) || TYPEOF(R_altrep_data1(vector)) != EXTPTRSXP) {
        return R_NilValue;
    }
    *texts = R_ExternalPtrAddr(R_altrep_data1(vector));
    return R_altrep_data1(vector);
}

static R_xlen_t length_of(SEXP vector) {
    SEXP source = R_altrep_data1(vector);
    if (TYPEOF(source) == EXTPTRSXP) return (R_xlen_t)REAL(R_ExternalPtrTag(source))[0];
    return XLENGTH(source == R_NilValue ? R_altrep_data2(vector) : VECTOR_ELT(source, CHROM));
}

/* The id, or else chrom:pos:ref:alt. */
static SEXP site_name(SEXP columns, R_xlen_t row) {
    SEXP id = STRING_ELT(VECTOR_ELT(columns, ID), row);
    if (id != NA_STRING && strcmp(CHAR(id), ".") != 0) return id;
    const void *mark = vmaxget();
    const char *chrom = CHAR(STRING_ELT(VECTOR_ELT(columns, CHROM), row));
    const char *reference = CHAR(STRING_ELT(VECTOR_ELT(columns, REFERENCE), row));
    const char *alternate = CHAR(STRING_ELT(VECTOR_ELT(columns, ALTERNATE), row));
    int position = INTEGER_ELT(VECTOR_ELT(columns, POSITION), row);
    size_t size = strlen(chrom) + strlen(reference) + strlen(alternate) + sizeof ":-2147483648::";
    char small[128], *text = size <= sizeof small ? small : R_alloc(size, 1);
    snprintf(text, size, "%s:%d:%s:%s", chrom, position, reference, alternate);
    SEXP name = Rf_mkCharCE(text, CE_UTF8);
    vmaxset(mark);
    return name;
}

static SEXP make_string(SEXP source, SEXP made, R_xlen_t row) {
    if (TYPEOF(source) == VECSXP) return site_name(source, row);
    const char *const *texts = R_ExternalPtrAddr(source);
    if (!texts[row] || !*texts[row]) return NA_STRING;
    /* Chromosomes, genes and classes come in runs. */
    SEXP before = row > 0 ? STRING_ELT(made, row - 1) : NA_STRING;
    if (before != NA_STRING && strcmp(CHAR(before), texts[row]) == 0) return before;
    return Rf_mkCharCE(texts[row], CE_UTF8);
}

static SEXP strings_of(SEXP vector) {
    if (R_altrep_data2(vector) == R_NilValue) {
        R_set_altrep_data2(vector, Rf_allocVector(STRSXP, length_of(vector)));
    }
    return R_altrep_data2(vector);
}

static SEXP string_at(SEXP vector, R_xlen_t row) {
    PROTECT(vector);
    SEXP source = R_altrep_data1(vector), made = strings_of(vector);
    if (source != R_NilValue && STRING_ELT(made, row) == R_BlankString) {
        SET_STRING_ELT(made, row, make_string(source, made, row));
    }
    UNPROTECT(1);
    return STRING_ELT(made, row);
}

static void *data_of(SEXP vector, Rboolean writable) {
    (void)writable;
    if (R_altrep_data1(vector) != R_NilValue) {
        PROTECT(vector);
        SEXP source = R_altrep_data1(vector), made = strings_of(vector);
        for (R_xlen_t row = 0, length = XLENGTH(made); row < length; row++) {
            SET_STRING_ELT(made, row, make_string(source, made, row));
        }
        R_set_altrep_data1(vector, R_NilValue);
        UNPROTECT(1);
    }
    return (void *)STRING_PTR_RO(R_altrep_data2(vector));
}

static const void *data_if_made(SEXP vector) {
    return R_altrep_data1(vector) == R_NilValue ? STRING_PTR_RO(R_altrep_data2(vector)) : NULL;
}

static void set_string(SEXP vector, R_xlen_t row, SEXP string) {
    PROTECT(string);
    data_of(vector, TRUE);
    SET_STRING_ELT(R_altrep_data2(vector), row, string);
    UNPROTECT(1);
}

static SEXP duplicate(SEXP vector, Rboolean deep) {
    (void)deep;
    SEXP source = R_altrep_data1(vector);
    return source == R_NilValue ? NULL : R_new_altrep(text_class, source, R_NilValue);
}

void init_texts(DllInfo *dll) {
    text_class = R_make_altstring_class("text_view", "hapweave", dll);
    R_set_altrep_Length_method(text_class, length_of);
    R_set_altrep_Duplicate_method(text_class, duplicate);
    R_set_altvec_Dataptr_method(text_class, data_of);
    R_set_altvec_Dataptr_or_null_method(text_class, data_if_made);
    R_set_altstring_Elt_method(text_class, string_at);
    R_set_altstring_Set_elt_method(text_class, set_string);
}
