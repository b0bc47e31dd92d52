/* Integer and double vectors that read a result in place.
 *
 * The library's matrices are bytes and floats with rows adjacent, so R's form of one is two to four
 * times as large, and transposed. It is made when R first asks for the memory, and not for single
 * elements. Until then data1 points to a `view` and protects the result; afterwards data2 has the values.
 */

#include <math.h>

#include "shim.h"

/* The rows that are transposed together, whose cache lines serve the next columns too. */
#define TILE_ROWS 128
/* What hpw_read_genotypes puts in the second column of a haploid call. */
#define NO_ALLELE (-2)

typedef struct {
    hpw_matrix matrix;
    /* Whether an element is the sum of two adjacent columns. */
    int in_pairs;
} view;

static R_altrep_class_t integer_class, real_class;

static SEXP view_over(SEXP result, view own, SEXPTYPE type) {
    if (own.matrix.row_stride == 0 && own.matrix.column_stride == 0) {
        own.matrix.row_stride = own.matrix.columns;
        own.matrix.column_stride = 1;
    }
    SEXP room = PROTECT(Rf_allocVector(RAWSXP, sizeof own));
    memcpy(RAW(room), &own, sizeof own);
    SEXP source = PROTECT(R_MakeExternalPtr(RAW(room), room, result));
    SEXP vector = R_new_altrep(type == INTSXP ? integer_class : real_class, source, R_NilValue);
    UNPROTECT(2);
    return vector;
}

SEXP number_view(SEXP result, const hpw_matrix *matrix, SEXPTYPE type) {
    hpw_type own = matrix->element_type;
    if (own != HPW_INT8 && own != HPW_INT64 && own != HPW_FLOAT && own != HPW_DOUBLE) {
        refuse("the result has a type that this package does not know");
    }
    return view_over(result, (view){*matrix, 0}, type);
}

/* NULL once the values are R's. */
static const view *view_of(SEXP vector) {
    SEXP source = R_altrep_data1(vector);
    return source == R_NilValue ? NULL : R_ExternalPtrAddr(source);
}

static size_t columns_of(const view *own) { return own->matrix.columns >> own->in_pairs; }

static R_xlen_t length_of(SEXP vector) {
    const view *own = view_of(vector);
    return own ? (R_xlen_t)(own->matrix.rows * columns_of(own)) : XLENGTH(R_altrep_data2(vector));
}

/* Writes `count` elements of one column, from `row` on. */
static void convert(const view *own, size_t row, size_t column, size_t count, SEXPTYPE type, void *out) {
    const ptrdiff_t step = own->matrix.row_stride, next = own->matrix.column_stride;
    const ptrdiff_t first = (ptrdiff_t)row * step + (ptrdiff_t)(column << own->in_pairs) * next;
    const int missing_integer = NA_INTEGER;
    const double missing_real = NA_REAL;
#define EACH(from_type, to_type, value)                                                            \
    for (size_t index = 0; index < count; index++) {                                               \
        const from_type *at = (const from_type *)own->matrix.data + first + (ptrdiff_t)index * step; \
        ((to_type *)out)[index] = (value);                                                         \
    }
    if (own->matrix.element_type == HPW_INT8 && own->in_pairs) {
        /* A haploid call counts twice, as in PLINK and snpStats. */
        EACH(int8_t, int,
             *at >= 0 && at[next] == NO_ALLELE ? 2 * *at
             : *at < 0 || at[next] < 0         ? missing_integer
                                               : *at + at[next])
    } else if (own->matrix.element_type == HPW_INT8) {
        EACH(int8_t, int, *at < 0 ? missing_integer : *at)
    } else if (own->matrix.element_type == HPW_FLOAT && own->in_pairs) {
        /* A haploid dosage counts once, as in a VCF's DS. */
        EACH(float, double, isnan(*at) ? missing_real : isnan(at[next]) ? *at : (double)*at + at[next])
    } else if (own->matrix.element_type == HPW_FLOAT) {
        EACH(float, double, isnan(*at) ? missing_real : *at)
    } else if (own->matrix.element_type == HPW_DOUBLE) {
        EACH(double, double, isnan(*at) ? missing_real : *at)
    } else if (type == INTSXP) {
        EACH(int64_t, int, *at == INT64_MIN ? missing_integer : (int)*at)
    } else {
        EACH(int64_t, double, *at == INT64_MIN ? missing_real : (double)*at)
    }
#undef EACH
}

static void *start_of(SEXP values) {
    return TYPEOF(values) == INTSXP ? (void *)INTEGER(values) : (void *)REAL(values);
}

static void *data_of(SEXP vector, Rboolean writable) {
    (void)writable;
    const view *own = view_of(vector);
    if (own) {
        PROTECT(vector);
        SEXPTYPE type = TYPEOF(vector);
        SEXP values = Rf_allocVector(type, length_of(vector));
        char *out = start_of(values);
        size_t rows = own->matrix.rows, size = type == INTSXP ? sizeof(int) : sizeof(double);
        for (size_t row = 0; row < rows; row += TILE_ROWS) {
            size_t count = rows - row < TILE_ROWS ? rows - row : TILE_ROWS;
            for (size_t column = 0; column < columns_of(own); column++) {
                convert(own, row, column, count, type, out + (column * rows + row) * size);
            }
        }
        R_set_altrep_data2(vector, values);
        R_set_altrep_data1(vector, R_NilValue);
        UNPROTECT(1);
    }
    return start_of(R_altrep_data2(vector));
}

static const void *data_if_made(SEXP vector) {
    return view_of(vector) ? NULL : start_of(R_altrep_data2(vector));
}

static int integer_at(SEXP vector, R_xlen_t index) {
    const view *own = view_of(vector);
    if (!own) return INTEGER(R_altrep_data2(vector))[index];
    int value = 0;
    convert(own, index % own->matrix.rows, index / own->matrix.rows, 1, INTSXP, &value);
    return value;
}

static double real_at(SEXP vector, R_xlen_t index) {
    const view *own = view_of(vector);
    if (!own) return REAL(R_altrep_data2(vector))[index];
    double value = 0;
    convert(own, index % own->matrix.rows, index / own->matrix.rows, 1, REALSXP, &value);
    return value;
}

/* R asks for regions in order to pass over everything, which is far quicker after one transposition. */
static R_xlen_t region(SEXP vector, R_xlen_t first, R_xlen_t count, void *out, size_t size) {
    R_xlen_t left = length_of(vector) - first;
    if (count > left) count = left;
    if (count > 0) memcpy(out, (char *)data_of(vector, FALSE) + first * size, count * size);
    return count;
}

static R_xlen_t integer_region(SEXP vector, R_xlen_t first, R_xlen_t count, int *out) {
    return region(vector, first, count, out, sizeof *out);
}

static R_xlen_t real_region(SEXP vector, R_xlen_t first, R_xlen_t count, double *out) {
    return region(vector, first, count, out, sizeof *out);
}

/* So that naming the rows of a shared matrix converts nothing. NULL leaves the copy to R. */
static SEXP duplicate(SEXP vector, Rboolean deep) {
    (void)deep;
    if (!view_of(vector)) return NULL;
    R_altrep_class_t class = TYPEOF(vector) == INTSXP ? integer_class : real_class;
    return R_new_altrep(class, R_altrep_data1(vector), R_NilValue);
}

SEXP under_numbers(SEXP vector, hpw_matrix *matrix) {
    int is_view = R_altrep_inherits(vector, integer_class) || R_altrep_inherits(vector, real_class);
    if (!is_view || !view_of(vector) || view_of(vector)->in_pairs) return R_NilValue;
    *matrix = view_of(vector)->matrix;
    return R_ExternalPtrProtected(R_altrep_data1(vector));
}

SEXP pair_sums(SEXP haplotypes) {
    view pairs = {.in_pairs = 1};
    SEXP result = under_numbers(haplotypes, &pairs.matrix);
    if (pairs.matrix.element_type != HPW_INT8 && pairs.matrix.element_type != HPW_FLOAT) {
        refuse("a matrix straight from a job is needed");
    }
    SEXP sums = PROTECT(view_over(result, pairs, TYPEOF(haplotypes)));
    SEXP shape = PROTECT(Rf_allocVector(INTSXP, 2));
    INTEGER(shape)[0] = (int)pairs.matrix.rows;
    INTEGER(shape)[1] = (int)columns_of(&pairs);
    Rf_setAttrib(sums, R_DimSymbol, shape);
    UNPROTECT(2);
    return sums;
}

void init_numbers(DllInfo *dll) {
    integer_class = R_make_altinteger_class("integer_view", "hapweave", dll);
    real_class = R_make_altreal_class("real_view", "hapweave", dll);
    const R_altrep_class_t classes[] = {integer_class, real_class};
    for (int index = 0; index < 2; index++) {
        R_set_altrep_Length_method(classes[index], length_of);
        R_set_altrep_Duplicate_method(classes[index], duplicate);
        R_set_altvec_Dataptr_method(classes[index], data_of);
        R_set_altvec_Dataptr_or_null_method(classes[index], data_if_made);
    }
    R_set_altinteger_Elt_method(integer_class, integer_at);
    R_set_altinteger_Get_region_method(integer_class, integer_region);
    R_set_altreal_Elt_method(real_class, real_at);
    R_set_altreal_Get_region_method(real_class, real_region);
}
