/* Chooses filters for simulated arrays, applies them, and compares the calls with the truth. */
#include "expect.h"

static const void *column(const hpw_result *result, const char *table_name, const char *name) {
    const hpw_table *table = hpw_result_table(result, table_name);
    for (size_t index = 0; index < table->column_count; index++) {
        if (strcmp(table->columns[index].name, name) == 0) {
            return table->columns[index].data;
        }
    }
    exit(EXIT_FAILURE);
}

#define REAL(result, table, name, row) ((const double *)column(result, table, name))[row]
#define INTEGER(result, table, name, row) ((const int64_t *)column(result, table, name))[row]

int main(void) {
    hpw_result *power, *arrays, *study, *calls, *compared;
    OK(hpw_power(NULL, "{\"frequency\": 0.01, \"relative_risk\": 4, \"error\": [0, 0.03]}", NULL, &power, &error));
    HOLDS((int)(1000 * REAL(power, "power", "power", 0)) == 812);
    HOLDS((int)(100 * REAL(power, "power", "inflation", 1)) == 238);
    hpw_result_free(power);
    FAILS(hpw_power(NULL, "{\"frequency\": 2}", NULL, NULL, &error), HPW_ERROR_USAGE, "frequency");

    OK(hpw_simulate_intensities(NULL, "{\"markers\": 300, \"samples\": 40, \"noise\": 0.25}", NULL, &arrays, &error));
    const hpw_matrix channels[] = {*hpw_result_matrix(arrays, "a"), *hpw_result_matrix(arrays, "b")};
    const hpw_intensities in_memory = {.struct_size = sizeof in_memory, .channels = channels};
    const hpw_item intensities = {"intensities", HPW_INTENSITIES, &in_memory};
    const hpw_item markers = {"markers", HPW_TABLE, hpw_result_table(arrays, "markers")};
    const hpw_item truth = {"truth", HPW_MATRIX, hpw_result_matrix(arrays, "genotypes")};
    const char *const masked[] = {"snp7"};
    const hpw_item mask = {"mask", HPW_TABLE, &TABLE(1, {"snp", HPW_TEXT, masked})};
    OK(hpw_multifilter(ITEMS(intensities, markers, truth, mask, {"report", HPW_PATH, "study.html"}),
                       "{\"caller\": \"m3\", \"frequency\": 0.01, \"relative_risk\": 4}", NULL, &study, &error));
    HOLDS(hpw_result_table(study, "sets")->rows > 1000 && hpw_result_table(study, "recommended")->rows == 1);
    HOLDS(remove("study.html") == 0);

    OK(hpw_call(ITEMS(intensities, markers, mask, {"filters", HPW_BYTES, hpw_result_bytes(study, "filters")},
                      {"output", HPW_PATH, "calls.tsv"}, {"output", HPW_MEMORY, NULL}),
                NULL, NULL, &calls, &error));
    HOLDS(INTEGER(calls, "summary", "called", 0) == INTEGER(study, "recommended", "called", 0));
    HOLDS(INTEGER(calls, "summary", "masked", 0) == 40);

    const hpw_item *sets = ITEMS({"calls", HPW_MATRIX, hpw_result_matrix(calls, "genotypes")},
                                 {"calls", HPW_PATH, "calls.tsv"}, truth, markers);
    OK(hpw_concordance(sets, NULL, NULL, &compared, &error));
    const double gap = REAL(compared, "concordance", "concordance", 0) - REAL(study, "recommended", "truth_concordance", 0);
    HOLDS(gap * gap < 1e-20);
    HOLDS(REAL(compared, "concordance", "concordance", hpw_result_table(compared, "concordance")->rows - 1) == 1);
    OK(hpw_power(sets, "{\"relative_risk\": 1.5}", NULL, &power, &error));
    HOLDS(REAL(power, "power", "power", 0) < REAL(power, "power", "ideal_power", 0));
    HOLDS(REAL(power, "power", "relative_power", 1) == 1);
    FAILS(hpw_concordance(ITEMS(truth), NULL, NULL, NULL, &error), HPW_ERROR_USAGE, "calls is needed");
    FAILS(hpw_concordance(ITEMS({"calls", HPW_PATH, "calls.tsv"}, {"output", HPW_PATH, "calls.tsv"}), NULL, NULL, NULL, &error),
          HPW_ERROR_USAGE, "overwrite");

    hpw_result_free(power);
    hpw_result_free(compared);
    hpw_result_free(calls);
    hpw_result_free(study);
    hpw_result_free(arrays);
    return EXIT_SUCCESS;
}
