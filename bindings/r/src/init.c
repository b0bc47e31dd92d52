/* The table of the C API's functions, registration, and errors. */

#include <R_ext/Visibility.h>
#include <stdio.h>

#include "shim.h"

/* configure lists the header's functions, and the type of each says which kind of job it is. */
#define FUNCTION(name)                                                                             \
    {#name, (void (*)(void))name,                                                                  \
     _Generic(&name, plain_job: PLAIN_JOB, model_job: MODEL_JOB, path_job: PATH_JOB,               \
              model_maker: MODEL_MAKER, default: NO_JOB)},

static const function FUNCTIONS[] = {
#include "functions.h"
    {"hpw_r_model", (void (*)(void))hpw_r_model, NO_JOB},
    {NULL, NULL, NO_JOB},
};

const function *function_named(const char *name) {
    const function *own = FUNCTIONS;
    while (own->name && strcmp(own->name, name) != 0) own++;
    return own;
}

SEXP call_package(const char *name, SEXP argument) {
    PROTECT(argument);
    SEXP package = PROTECT(Rf_mkString("hapweave"));
    SEXP namespace = PROTECT(R_FindNamespace(package));
    SEXP quoted = PROTECT(Rf_lang2(R_QuoteSymbol, argument));
    SEXP value = Rf_eval(PROTECT(Rf_lang2(Rf_install(name), quoted)), namespace);
    UNPROTECT(5);
    return value;
}

static void NORET fail(hpw_status status, const char *message) {
    SEXP failure = PROTECT(Rf_allocVector(VECSXP, 2));
    SET_VECTOR_ELT(failure, 0, Rf_ScalarInteger(status));
    SET_VECTOR_ELT(failure, 1, Rf_ScalarString(Rf_mkCharCE(message, CE_UTF8)));
    call_package("raise", failure);
    Rf_error("%s", message);
}

void refuse(const char *message) { fail(HPW_ERROR_USAGE, message); }

void check(hpw_status status, hpw_error *error) {
    char message[8192];
    snprintf(message, sizeof message, "%s", hpw_error_message(error));
    hpw_error_free(error);
    if (status != HPW_OK) fail(status, message);
}

#define ROUTINE(name, arguments) {#name, (DL_FUNC)(void (*)(void))name, arguments}

static const R_CallMethodDef ROUTINES[] = {
    ROUTINE(run_job, 5),     ROUTINE(release, 1),   ROUTINE(is_live, 1),    ROUTINE(load_plugins, 1),
    ROUTINE(saved_model, 1), ROUTINE(pair_sums, 1), ROUTINE(site_names, 1), {NULL, NULL, 0},
};

void attribute_visible R_init_hapweave(DllInfo *dll) {
    R_registerRoutines(dll, NULL, ROUTINES, NULL, NULL);
    R_useDynamicSymbols(dll, FALSE);
    R_forceSymbols(dll, TRUE);
    for (const function *own = FUNCTIONS; own->name; own++) {
        R_RegisterCCallable("hapweave", own->name, (DL_FUNC)own->address);
    }
    init_handles(dll);
    init_numbers(dll);
    init_texts(dll);
}
