/* R values as items. Matrices are lent where they lie; the structs last until .Call returns. */

#include "shim.h"

#define NEW(type, count) ((type *)S_alloc(count, sizeof(type)))

static void keep(SEXP kept, SEXP value) { SETCDR(kept, Rf_cons(value, CDR(kept))); }

static SEXP field(SEXP list, const char *name) {
    SEXP names = Rf_getAttrib(list, R_NamesSymbol);
    for (R_xlen_t index = 0; TYPEOF(list) == VECSXP && index < Rf_xlength(names); index++) {
        if (strcmp(CHAR(STRING_ELT(names, index)), name) == 0) return VECTOR_ELT(list, index);
    }
    return R_NilValue;
}

static const char *utf8(SEXP string) {
    return string == NA_STRING ? NULL : Rf_translateCharUTF8(string);
}

SEXP one_string(SEXP value) {
    if (TYPEOF(value) != STRSXP || XLENGTH(value) != 1 || STRING_ELT(value, 0) == NA_STRING) {
        refuse("one string is needed");
    }
    return STRING_ELT(value, 0);
}

const char *text_from(SEXP value) { return utf8(one_string(value)); }

/* Outside Windows, a file's name is the bytes that R itself would give the system. */
const char *path_from(SEXP string) {
#ifdef _WIN32
    return Rf_translateCharUTF8(string);
#else
    return Rf_translateChar(string);
#endif
}

/* Rf_inherits misses S4 subclasses, such as XSnpMatrix. */
static int is_snp_matrix(SEXP values) {
    static const char *classes[] = {"SnpMatrix", ""};
    return TYPEOF(values) == RAWSXP && Rf_isObject(values) && R_check_class_etc(values, classes) == 0;
}

static const void *numbers_from(SEXP vector, hpw_type *type) {
    switch (TYPEOF(vector)) {
    case LGLSXP: *type = HPW_INT32; return LOGICAL_RO(vector);
    case INTSXP: *type = HPW_INT32; return INTEGER_RO(vector);
    case REALSXP: *type = HPW_DOUBLE; return REAL_RO(vector);
    case RAWSXP:
        *type = is_snp_matrix(vector) ? HPW_UINT8_FROM_1 : HPW_UINT8;
        return RAW_RO(vector);
    default: refuse("the values must be numbers");
    }
}

static const char *const *texts_from(SEXP vector, SEXP kept) {
    const char *const *in_place = NULL;
    keep(kept, under_texts(vector, &in_place));
    if (in_place) return in_place;
    R_xlen_t length = XLENGTH(vector);
    const SEXP *strings = STRING_PTR_RO(vector);
    const char **texts = (const char **)R_alloc(length, sizeof *texts);
    for (R_xlen_t row = 0; row < length; row++) {
        texts[row] = row > 0 && strings[row] == strings[row - 1] ? texts[row - 1] : utf8(strings[row]);
    }
    return texts;
}

static const hpw_table *table_from(SEXP frame, SEXP kept) {
    SEXP names = Rf_getAttrib(frame, R_NamesSymbol);
    if (TYPEOF(frame) != VECSXP || Rf_xlength(names) == 0) refuse("a table needs named columns");
    hpw_table *table = NEW(hpw_table, 1);
    hpw_column *columns = NEW(hpw_column, XLENGTH(frame));
    *table = (hpw_table){Rf_xlength(VECTOR_ELT(frame, 0)), XLENGTH(frame), columns};
    for (size_t index = 0; index < table->column_count; index++) {
        SEXP values = VECTOR_ELT(frame, index);
        hpw_column *column = &columns[index];
        if ((size_t)Rf_xlength(values) != table->rows) refuse("the columns differ in length");
        column->name = utf8(STRING_ELT(names, index));
        column->element_type = HPW_TEXT;
        column->data = TYPEOF(values) == STRSXP ? texts_from(values, kept)
                                                : numbers_from(values, &column->element_type);
    }
    return table;
}

/* Without `kept`, the matrix has R's own element type even if it is a view of something smaller. */
static hpw_matrix *matrix_from(SEXP values, int transposed, SEXP kept) {
    if (!Rf_isMatrix(values)) refuse("a matrix is needed");
    size_t rows = Rf_nrows(values), columns = Rf_ncols(values);
    if (rows * columns != (size_t)XLENGTH(values)) refuse("the matrix has the wrong dimensions");
    if (rows * columns == 0) refuse("the matrix is empty");
    hpw_matrix own = {0}, *matrix = NEW(hpw_matrix, 1);
    if (kept != R_NilValue) keep(kept, under_numbers(values, &own));
    if (own.rows != rows || own.columns != columns || own.element_type == HPW_INT64) {
        own = (hpw_matrix){.rows = rows, .columns = columns, .row_stride = 1, .column_stride = rows};
        own.data = numbers_from(values, &own.element_type);
    }
    *matrix = own;
    if (transposed) {
        *matrix = (hpw_matrix){own.data, own.element_type, columns, rows, own.column_stride, own.row_stride};
    }
    return matrix;
}

static const hpw_genotypes *genotypes_from(SEXP list, SEXP kept) {
    hpw_genotypes *genotypes = NEW(hpw_genotypes, 1);
    SEXP samples = field(list, "samples");
    genotypes->struct_size = sizeof *genotypes;
    genotypes->sites = table_from(field(list, "sites"), kept);
    genotypes->samples = samples == R_NilValue ? NULL : table_from(samples, kept);
    int transposed = Rf_asLogical(field(list, "transposed")) == TRUE;
    const hpw_matrix *matrix = matrix_from(field(list, "values"), transposed, kept);
    if (Rf_asLogical(field(list, "phased")) == TRUE) {
        genotypes->haplotypes = matrix;
    } else {
        genotypes->counts = matrix;
    }
    SEXP haploid = field(list, "haploid");
    genotypes->haploid = haploid == R_NilValue ? NULL : matrix_from(haploid, 0, kept);
    return genotypes;
}

static const hpw_intensities *intensities_from(SEXP list, SEXP kept) {
    R_xlen_t count = TYPEOF(list) == VECSXP ? XLENGTH(list) : 0;
    if (count != 2 && count != 4) refuse("intensities have two or four channels");
    hpw_matrix *channels = NEW(hpw_matrix, count);
    int all_floats = 1;
    for (R_xlen_t index = 0; index < count; index++) {
        hpw_matrix under = {0};
        under_numbers(VECTOR_ELT(list, index), &under);
        all_floats &= under.element_type == HPW_FLOAT;
    }
    for (R_xlen_t index = 0; index < count; index++) {
        channels[index] = *matrix_from(VECTOR_ELT(list, index), 0, all_floats ? kept : R_NilValue);
    }
    hpw_intensities *intensities = NEW(hpw_intensities, 1);
    intensities->struct_size = sizeof *intensities;
    intensities->channel_count = count;
    intensities->channels = channels;
    return intensities;
}

static hpw_item item_from(const char *name, SEXP value, SEXP kept) {
    if (Rf_inherits(value, "genotypes_item")) {
        return (hpw_item){name, HPW_GENOTYPES, genotypes_from(value, kept)};
    } else if (Rf_inherits(value, "intensities_item")) {
        return (hpw_item){name, HPW_INTENSITIES, intensities_from(value, kept)};
    } else if (Rf_isMatrix(value)) {
        return (hpw_item){name, HPW_MATRIX, matrix_from(value, is_snp_matrix(value), kept)};
    } else if (TYPEOF(value) == VECSXP) {
        return (hpw_item){name, HPW_TABLE, table_from(value, kept)};
    } else if (TYPEOF(value) == RAWSXP) {
        hpw_bytes *bytes = NEW(hpw_bytes, 1);
        *bytes = (hpw_bytes){RAW_RO(value), XLENGTH(value)};
        return (hpw_item){name, HPW_BYTES, bytes};
    } else if (TYPEOF(value) == LGLSXP) {
        return (hpw_item){name, HPW_MEMORY, NULL};
    }
    return (hpw_item){name, HPW_PATH, path_from(one_string(value))};
}

const hpw_item *items_from(SEXP list, SEXP kept) {
    SEXP names = Rf_getAttrib(list, R_NamesSymbol);
    if (TYPEOF(list) != VECSXP || Rf_xlength(names) != XLENGTH(list)) refuse("items need names");
    hpw_item *items = NEW(hpw_item, XLENGTH(list) + 1);
    for (R_xlen_t index = 0; index < XLENGTH(list); index++) {
        items[index] = item_from(CHAR(STRING_ELT(names, index)), VECTOR_ELT(list, index), kept);
    }
    return items;
}
