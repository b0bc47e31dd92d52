/* What the files of the shim share. Only they touch R, and never from under a frame of the library
 * unless job.c's `guarded` stands between. */

#ifndef SHIM_H
#define SHIM_H

#define R_NO_REMAP
#define STRICT_R_HEADERS
#include <R.h>
#include <Rinternals.h>

#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>
#include <string.h>

#include "hapweave.h"

/* init.c */

typedef hpw_status (*plain_job)(const hpw_item *, const char *, const hpw_context *, hpw_result **,
                                hpw_error **);
typedef hpw_status (*model_job)(const hpw_model *, const hpw_item *, const char *,
                                const hpw_context *, hpw_result **, hpw_error **);
typedef hpw_status (*path_job)(const char *, const hpw_item *, const char *, const hpw_context *,
                               hpw_result **, hpw_error **);
typedef hpw_status (*model_maker)(const hpw_item *, const char *, const hpw_context *, hpw_model **,
                                  hpw_error **);

/* A function of the C API. */
typedef struct {
    const char *name;
    void (*address)(void);
    enum { NO_JOB, PLAIN_JOB, MODEL_JOB, PATH_JOB, MODEL_MAKER } shape;
} function;

const function *function_named(const char *name);
/* Calls a function of the package's R code. */
SEXP call_package(const char *name, SEXP argument);
/* Raises a usage error. */
void NORET refuse(const char *message);
/* Frees the error, and raises it unless the status is HPW_OK. */
void check(hpw_status status, hpw_error *error);

/* handles.c */

typedef enum { RESULT, MODEL, PLUGINS } handle_kind;

void init_handles(DllInfo *dll);
/* An empty handle. It is made before its contents, so that no failed allocation can leak them. */
SEXP new_handle(handle_kind kind);
/* Readies a handle that is new, or was read from a file, for `fill_handle`. */
void prepare_handle(SEXP handle, handle_kind kind);
void fill_handle(SEXP handle, void *contents, double bytes);
void *contents_of(SEXP handle, handle_kind kind);
void collect_if_due(void);
SEXP release(SEXP handle);
SEXP is_live(SEXP handle);
SEXP saved_model(SEXP handle);
SEXP load_plugins(SEXP paths);
const hpw_model *hpw_r_model(SEXP model);

/* inputs.c */

SEXP one_string(SEXP value);
const char *text_from(SEXP value);
const char *path_from(SEXP string);
/* The items of a named list. What else they point into is chained to the pairlist `kept`. */
const hpw_item *items_from(SEXP list, SEXP kept);

/* outputs.c */

double bytes_in(const hpw_result *result);
SEXP raw_from(const hpw_bytes *bytes);
/* The parts of a result as a named list. It releases the handle unless a view needs it. */
SEXP list_from(SEXP result);

/* numbers.c and texts.c: vectors that read a result in place until R needs their memory. */

void init_numbers(DllInfo *dll);
SEXP number_view(SEXP result, const hpw_matrix *matrix, SEXPTYPE type);
/* Sets `matrix` to what lies under a view, and gives the handle of that; or gives R's NULL. */
SEXP under_numbers(SEXP vector, hpw_matrix *matrix);
SEXP pair_sums(SEXP haplotypes);

void init_texts(DllInfo *dll);
SEXP text_view(SEXP result, const char *const *texts, R_xlen_t length);
SEXP under_texts(SEXP vector, const char *const **texts);
SEXP site_names(SEXP columns);

/* job.c */

SEXP run_job(SEXP name, SEXP subject, SEXP items, SEXP params, SEXP settings);

#endif
