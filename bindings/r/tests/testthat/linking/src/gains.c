#include <hapweave_r.h>
#include <string.h>

#define COUNT 10

/* The gains of the tags of a model from R, or of the panel at a path. */
SEXP gains(SEXP panel, SEXP seed) {
    SEXP out = PROTECT(allocVector(REALSXP, COUNT));
    hpw_context context = {.struct_size = sizeof context, .seed = asInteger(seed)};
    hpw_model *own = NULL;
    hpw_result *result = NULL;
    if (isString(panel)) {
        hpw_item items[] = {{"panel", HPW_PATH, CHAR(asChar(panel))}, {NULL, 0, NULL}};
        hpw_model_fit(items, NULL, &context, &own, NULL);
    }
    const hpw_model *model = isString(panel) ? own : hpw_r_model(panel);
    hpw_status status = hpw_tag(model, NULL, "{\"count\": 10}", &context, &result, NULL);
    const double *values = hpw_table_column(hpw_result_table(result, "tags"), "gain", HPW_DOUBLE);
    if (values) memcpy(REAL(out), values, COUNT * sizeof *values);
    hpw_result_free(result);
    hpw_model_free(own);
    if (status != HPW_OK) error("hpw_tag gave %d", status);
    UNPROTECT(1);
    return out;
}
