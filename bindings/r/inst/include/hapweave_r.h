/*
 * hapweave's C API for other R packages. Put hapweave under LinkingTo and Imports, import something from
 * it in NAMESPACE so that it is loaded, and include this file in place of hapweave.h.
 *
 * Each hpw_ name then asks R for the function, so use the names on R's own thread. Another thread may
 * call a pointer that was taken there. A callback must not let an R error or interrupt jump out of it.
 */

#ifndef HAPWEAVE_R_H
#define HAPWEAVE_R_H

#include <R_ext/Rdynload.h>
#include <Rinternals.h>

#include "hapweave.h"

/**
 * The handle of a model from hpw_fit(), which R owns and keeps while `model` is protected.
 * Anything else is an R error.
 */
const hpw_model *hpw_r_model(SEXP model);

#define HPW_FROM_R(name) ((__typeof__(&name))(void (*)(void))R_GetCCallable("hapweave", #name))
#define hpw_r_model HPW_FROM_R(hpw_r_model)
#include "hapweave_r_functions.h"

#endif
