/* The C side of r_overhead.R. It builds a job's items as a C program would have them, with rows adjacent,
 * and times only the call. */

#include <hapweave_r.h>
#include <string.h>
#include <time.h>

#define NEW(type, count) ((type *)S_alloc(count, sizeof(type)))

/* R has transposed the matrix. */
static hpw_matrix *matrix_of(SEXP values) {
    hpw_matrix *matrix = NEW(hpw_matrix, 1);
    hpw_type type = isReal(values) ? HPW_DOUBLE : HPW_INT32;
    *matrix = (hpw_matrix){DATAPTR_RO(values), type, ncols(values), nrows(values), 0, 0};
    return matrix;
}

static hpw_table *table_of(SEXP frame) {
    hpw_table *table = NEW(hpw_table, 1);
    hpw_column *columns = NEW(hpw_column, length(frame));
    *table = (hpw_table){length(VECTOR_ELT(frame, 0)), length(frame), columns};
    for (int index = 0; index < length(frame); index++) {
        SEXP values = VECTOR_ELT(frame, index);
        const char *name = CHAR(STRING_ELT(getAttrib(frame, R_NamesSymbol), index));
        columns[index] = (hpw_column){name, HPW_INT32, DATAPTR_RO(values)};
        if (!isString(values)) continue;
        const char **texts = NEW(const char *, table->rows);
        for (size_t row = 0; row < table->rows; row++) texts[row] = CHAR(STRING_ELT(values, row));
        columns[index] = (hpw_column){name, HPW_TEXT, texts};
    }
    return table;
}

static hpw_item item_of(const char *name, SEXP value) {
    if (isMatrix(value)) return (hpw_item){name, HPW_MATRIX, matrix_of(value)};
    if (isFrame(value)) return (hpw_item){name, HPW_TABLE, table_of(value)};
    if (TYPEOF(value) == RAWSXP) {
        hpw_bytes *bytes = NEW(hpw_bytes, 1);
        *bytes = (hpw_bytes){RAW(value), XLENGTH(value)};
        return (hpw_item){name, HPW_BYTES, bytes};
    }
    SEXP first = VECTOR_ELT(value, 0), second = VECTOR_ELT(value, 1);
    if (isFrame(first)) {
        hpw_genotypes *own = NEW(hpw_genotypes, 1);
        own->sites = table_of(first);
        *(asLogical(VECTOR_ELT(value, 2)) ? &own->haplotypes : &own->counts) = matrix_of(second);
        return (hpw_item){name, HPW_GENOTYPES, own};
    }
    hpw_matrix *channels = NEW(hpw_matrix, 2);
    channels[0] = *matrix_of(first);
    channels[1] = *matrix_of(second);
    hpw_intensities *own = NEW(hpw_intensities, 1);
    own->channels = channels;
    return (hpw_item){name, HPW_INTENSITIES, own};
}

SEXP seconds_in_c(SEXP job, SEXP subject, SEXP list, SEXP params) {
    hpw_item *items = NEW(hpw_item, length(list) + 1);
    for (int index = 0; index < length(list); index++) {
        const char *name = CHAR(STRING_ELT(getAttrib(list, R_NamesSymbol), index));
        items[index] = item_of(name, VECTOR_ELT(list, index));
    }
    const char *name = CHAR(asChar(job)), *json = CHAR(asChar(params));
    const hpw_model *model = isNull(subject) ? NULL : hpw_r_model(subject);
    void (*function)(void) = (void (*)(void))R_GetCCallable("hapweave", name);
    hpw_context context = {.threads = 1};
    hpw_model *fitted = NULL;
    hpw_result *result = NULL;
    clock_t start = clock();
    hpw_status status = strcmp(name, "hpw_model_fit") == 0
                            ? hpw_model_fit(items, json, &context, &fitted, NULL)
                        : model ? ((__typeof__(hpw_tag))function)(model, items, json, &context, &result, NULL)
                                : ((__typeof__(hpw_call))function)(items, json, &context, &result, NULL);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    hpw_result_free(result);
    hpw_model_free(fitted);
    if (status != HPW_OK) error("%s gave %d", name, status);
    return ScalarReal(seconds);
}

/* Makes R convert every vector in a value, and its names. */
SEXP convert(SEXP value) {
    if (isVectorAtomic(value)) DATAPTR_RO(value);
    if (isMatrix(value)) convert(getAttrib(value, R_DimNamesSymbol));
    for (int index = 0; TYPEOF(value) == VECSXP && index < length(value); index++) {
        convert(VECTOR_ELT(value, index));
    }
    return R_NilValue;
}
