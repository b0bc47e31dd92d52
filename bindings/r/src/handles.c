/* The library's handles as external pointers. The tag of one holds its kind and its weight in bytes. */

#include "shim.h"

/* R's collector cannot see the library's memory, so it is run when this much is held, or twice what it
 * last left. */
#define LEAST_COLLECTED_BYTES 512e6

static const char *const KINDS[] = {"hapweave result", "hapweave model", "hapweave plugins"};
static double held_bytes, bytes_after_collection;

/* The saved form of a model, which is made only when it is read. R writes what a pointer protects
 * along with it, so saveRDS keeps the model, and fitting pays nothing for that. */
static R_altrep_class_t saved_class;

static int is_handle(SEXP value, handle_kind kind) {
    SEXP tag = TYPEOF(value) == EXTPTRSXP ? R_ExternalPtrTag(value) : R_NilValue;
    return TYPEOF(tag) == LISTSXP && TAG(tag) == Rf_install(KINDS[kind]) &&
           TYPEOF(CAR(tag)) == REALSXP && XLENGTH(CAR(tag)) == 1;
}

static double *weight_of(SEXP handle) { return REAL(CAR(R_ExternalPtrTag(handle))); }

static void finalise(SEXP handle) {
    void *contents = R_ExternalPtrAddr(handle);
    if (!contents) return;
    R_ClearExternalPtr(handle);
    held_bytes -= *weight_of(handle);
    if (is_handle(handle, RESULT)) hpw_result_free(contents);
    if (is_handle(handle, MODEL)) hpw_model_free(contents);
    if (is_handle(handle, PLUGINS)) hpw_plugins_free(contents);
}

SEXP new_handle(handle_kind kind) {
    SEXP tag = PROTECT(Rf_list1(Rf_ScalarReal(0)));
    SET_TAG(tag, Rf_install(KINDS[kind]));
    SEXP handle = PROTECT(R_MakeExternalPtr(NULL, tag, R_NilValue));
    if (kind == MODEL) {
        R_SetExternalPtrProtected(handle, R_new_altrep(saved_class, handle, R_NilValue));
    }
    prepare_handle(handle, kind);
    UNPROTECT(2);
    return handle;
}

void prepare_handle(SEXP handle, handle_kind kind) {
    if (!is_handle(handle, kind) || R_ExternalPtrAddr(handle)) refuse("the handle is not empty");
    R_RegisterCFinalizerEx(handle, finalise, FALSE);
}

void fill_handle(SEXP handle, void *contents, double bytes) {
    if (!contents) return;
    R_SetExternalPtrAddr(handle, contents);
    held_bytes += *weight_of(handle) = bytes;
}

void *contents_of(SEXP handle, handle_kind kind) {
    if (!is_handle(handle, kind) || !R_ExternalPtrAddr(handle)) {
        refuse("the pointer is stale, or is not hapweave's");
    }
    return R_ExternalPtrAddr(handle);
}

void collect_if_due(void) {
    if (held_bytes < bytes_after_collection) bytes_after_collection = held_bytes;
    if (held_bytes > LEAST_COLLECTED_BYTES && held_bytes > 2 * bytes_after_collection) {
        R_gc();
        bytes_after_collection = held_bytes;
    }
}

SEXP release(SEXP handle) {
    if (is_handle(handle, RESULT) || is_handle(handle, MODEL)) {
        finalise(handle);
        R_SetExternalPtrProtected(handle, R_NilValue);
    }
    return R_NilValue;
}

SEXP is_live(SEXP handle) {
    return Rf_ScalarLogical(is_handle(handle, MODEL) && R_ExternalPtrAddr(handle));
}

SEXP saved_model(SEXP handle) {
    SEXP saved = is_handle(handle, MODEL) ? R_ExternalPtrProtected(handle) : R_NilValue;
    if (TYPEOF(saved) != RAWSXP) refuse("the model's pointer is stale; fit the model again");
    return saved;
}

const hpw_model *hpw_r_model(SEXP model) {
    return contents_of(call_package("live_handle", model), MODEL);
}

SEXP load_plugins(SEXP paths) {
    if (TYPEOF(paths) != STRSXP) refuse("the paths must be text");
    const char **texts = (const char **)R_alloc(XLENGTH(paths), sizeof *texts);
    for (R_xlen_t index = 0; index < XLENGTH(paths); index++) {
        texts[index] = path_from(STRING_ELT(paths, index));
    }
    SEXP handle = PROTECT(new_handle(PLUGINS));
    hpw_plugins *plugins = NULL;
    hpw_error *error = NULL;
    hpw_status status = hpw_plugins_load(texts, XLENGTH(paths), &plugins, &error);
    fill_handle(handle, plugins, 0);
    check(status, error);
    UNPROTECT(1);
    return handle;
}

static SEXP saved_bytes(SEXP saved) {
    if (R_altrep_data2(saved) == R_NilValue) {
        PROTECT(saved);
        const hpw_model *model = contents_of(R_altrep_data1(saved), MODEL);
        SEXP handle = PROTECT(new_handle(RESULT));
        hpw_result *result = NULL;
        hpw_error *error = NULL;
        hpw_status status = hpw_model_save(model, NULL, NULL, NULL, &result, &error);
        fill_handle(handle, result, 0);
        check(status, error);
        R_set_altrep_data2(saved, raw_from(hpw_result_bytes(result, "model")));
        release(handle);
        UNPROTECT(2);
    }
    return R_altrep_data2(saved);
}

static R_xlen_t saved_length(SEXP saved) { return XLENGTH(saved_bytes(saved)); }

static void *saved_data(SEXP saved, Rboolean writable) {
    (void)writable;
    return RAW(saved_bytes(saved));
}

void init_handles(DllInfo *dll) {
    saved_class = R_make_altraw_class("saved_model", "hapweave", dll);
    R_set_altrep_Length_method(saved_class, saved_length);
    R_set_altvec_Dataptr_method(saved_class, saved_data);
    /* So that `is_handle` allocates nothing. */
    for (int kind = RESULT; kind <= PLUGINS; kind++) Rf_install(KINDS[kind]);
}
