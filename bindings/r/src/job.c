/* Running a job, with R's interrupts, warnings and progress. */

#include <setjmp.h>
#include <time.h>

#include "shim.h"

/* What a model counts as towards a collection: its chunks in memory, and its fit. */
#define MODEL_BYTES 32e6
#define SECONDS_BEFORE_PROGRESS 2

enum { THREADS, SEED, SHOWS_PROGRESS, PLUGIN_HANDLE, SETTINGS };

typedef struct {
    /* Where R was going when a callback stopped it. */
    SEXP continuation;
    int has_jumped;
    /* The last cell of the list of warnings. */
    SEXP last_warning;
    time_t start;
    int has_shown_progress;
    /* The arguments of the callback that is running. */
    const char *text;
    uint64_t done, total;
} state;

static void stop_jump(void *landing, Rboolean is_jumping) {
    if (is_jumping) longjmp(*(jmp_buf *)landing, 1);
}

/* Runs R code from a callback. An interrupt, a time limit or any other jump stops here, short of the
 * library's frames, and cancels the job. `run_job` then lets it go on, so R's handlers see it as it was. */
static void guarded(SEXP (*body)(void *), state *own) {
    jmp_buf landing;
    if (own->has_jumped) return;
    if (setjmp(landing)) {
        own->has_jumped = 1;
        return;
    }
    R_UnwindProtect(body, own, stop_jump, &landing, own->continuation);
}

static SEXP poll_interrupt(void *unused) {
    (void)unused;
    R_CheckUserInterrupt();
    return R_NilValue;
}

static int on_cancelled(void *data) {
    state *own = data;
    guarded(poll_interrupt, own);
    return own->has_jumped;
}

static SEXP add_warning(void *data) {
    state *own = data;
    SETCDR(own->last_warning, Rf_list1(Rf_ScalarString(Rf_mkCharCE(own->text, CE_UTF8))));
    own->last_warning = CDR(own->last_warning);
    return R_NilValue;
}

static void on_warning(void *data, const char *message) {
    state *own = data;
    own->text = message;
    guarded(add_warning, own);
}

static SEXP show_progress(void *data) {
    state *own = data;
    if (own->total > 0) {
        REprintf("\r%-40.40s %3.0f%%", own->text, 100.0 * own->done / own->total);
    } else {
        REprintf("\r%-45.45s", own->text);
    }
    own->has_shown_progress = 1;
    return R_NilValue;
}

static void on_progress(void *data, const char *stage, uint64_t done, uint64_t total) {
    state *own = data;
    if (difftime(time(NULL), own->start) < SECONDS_BEFORE_PROGRESS) return;
    own->text = stage;
    own->done = done;
    own->total = total;
    guarded(show_progress, own);
}

static hpw_context context_from(SEXP settings, state *own) {
    if (TYPEOF(settings) != VECSXP || XLENGTH(settings) != SETTINGS) refuse("settings are needed");
    double threads = Rf_asReal(VECTOR_ELT(settings, THREADS)), seed = Rf_asReal(VECTOR_ELT(settings, SEED));
    if (!(threads >= 0 && threads <= 0x1p53 && seed >= 0 && seed <= 0x1p53)) refuse("a setting is wrong");
    SEXP plugins = VECTOR_ELT(settings, PLUGIN_HANDLE);
    return (hpw_context){
        .struct_size = sizeof(hpw_context),
        .threads = (size_t)threads,
        .seed = (uint64_t)seed,
        .user_data = own,
        .progress = Rf_asLogical(VECTOR_ELT(settings, SHOWS_PROGRESS)) == TRUE ? on_progress : NULL,
        .warning = on_warning,
        .cancelled = on_cancelled,
        .plugins = plugins == R_NilValue ? NULL : contents_of(plugins, PLUGINS),
    };
}

/* `subject` is the job's model or path. For a job that makes a model it is NULL, or a handle to refill. */
SEXP run_job(SEXP name, SEXP subject, SEXP items, SEXP params, SEXP settings) {
    const function *job = function_named(text_from(name));
    if (job->shape == NO_JOB) refuse("there is no such job");
    collect_if_due();
    SEXP kept = PROTECT(Rf_list1(R_NilValue));
    SEXP warnings = PROTECT(Rf_list1(R_NilValue));
    state own = {.last_warning = warnings, .start = time(NULL)};
    own.continuation = PROTECT(R_MakeUnwindCont());
    const hpw_context context = context_from(settings, &own);
    const char *json = text_from(params);
    const hpw_item *list = items_from(items, kept);
    int refills = job->shape == MODEL_MAKER && subject != R_NilValue;
    if (refills) prepare_handle(subject, MODEL);
    SEXP handle = PROTECT(refills ? subject : new_handle(job->shape == MODEL_MAKER ? MODEL : RESULT));

    hpw_model *model = NULL;
    hpw_result *result = NULL;
    hpw_error *error = NULL;
    hpw_status status;
    if (job->shape == MODEL_MAKER) {
        status = ((model_maker)job->address)(list, json, &context, &model, &error);
    } else if (job->shape == MODEL_JOB) {
        status = ((model_job)job->address)(contents_of(subject, MODEL), list, json, &context, &result, &error);
    } else if (job->shape == PATH_JOB) {
        const char *path = path_from(one_string(subject));
        status = ((path_job)job->address)(path, list, json, &context, &result, &error);
    } else {
        status = ((plain_job)job->address)(list, json, &context, &result, &error);
    }
    fill_handle(handle, model, MODEL_BYTES);
    fill_handle(handle, result, bytes_in(result));

    if (own.has_shown_progress) REprintf("\r%45s\r", "");
    if (own.has_jumped) {
        hpw_error_free(error);
        R_ContinueUnwind(own.continuation);
    }
    /* R code signals the warnings and then any error, since either may jump. */
    SEXP outcome = PROTECT(Rf_allocVector(VECSXP, 4));
    SET_VECTOR_ELT(outcome, 0, Rf_ScalarInteger(status));
    SET_VECTOR_ELT(outcome, 1, Rf_ScalarString(Rf_mkCharCE(hpw_error_message(error), CE_UTF8)));
    hpw_error_free(error);
    SET_VECTOR_ELT(outcome, 2, CDR(warnings));
    SET_VECTOR_ELT(outcome, 3, result ? list_from(handle) : handle);
    UNPROTECT(5);
    return outcome;
}
