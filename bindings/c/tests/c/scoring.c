/* Scores changes from arrays and from files, and keeps a fitted model in memory.
 *
 * Usage: scoring CDS OBSERVED
 */
#include "expect.h"

static const void *changes(const hpw_result *result, const char *column, hpw_type type) {
    return hpw_table_column(hpw_result_table(result, "changes"), column, type);
}

static void scores_arrays(void) {
    const char *const ids[] = {"gene"}, *const sequences[] = {"ATGCGTGAGTAA"};
    const char *const refs[] = {"G"}, *const alts[] = {"A"};
    const int32_t positions[] = {5};
    const hpw_table cds = TABLE(1, {"id", HPW_TEXT, ids}, {"sequence", HPW_TEXT, sequences});
    const hpw_table observed = TABLE(1, {"id", HPW_TEXT, ids}, {"cds_position", HPW_INT32, positions},
                                     {"ref", HPW_TEXT, refs}, {"alt", HPW_TEXT, alts});
    hpw_result *result;
    OK(hpw_score(ITEMS({"cds", HPW_TABLE, &cds}, {"observed", HPW_TABLE, &observed},
                       {"mass_offsets", HPW_MEMORY, NULL}),
                 "{\"top\": 2}", NULL, &result, &error));
    HOLDS(strcmp(*(const char *const *)changes(result, "hgvs_p", HPW_TEXT), "p.Arg2His") == 0);
    HOLDS(*(const int64_t *)changes(result, "observed", HPW_INT64) == 1);
    HOLDS(hpw_result_table(result, "mass_offsets")->rows == 2 && hpw_result_table(result, "auc")->rows == 1);
    HOLDS(hpw_result_table(result, "peptides") == NULL);
    hpw_result_free(result);
    FAILS(hpw_score(ITEMS({"cds", HPW_TABLE, &cds}, {"vcf", HPW_PATH, "none.vcf"}, {"plot", HPW_PATH, "roc.svg"}),
                    NULL, NULL, NULL, &error),
          HPW_ERROR_USAGE, "observed");
    FAILS(hpw_score(ITEMS({"cds", HPW_TABLE, &observed}), NULL, NULL, NULL, &error), HPW_ERROR_USAGE,
          "no column sequence");
}

int main(int argc, char **argv) {
    hpw_result *fitted, *applied;
    HOLDS(argc == 3);
    scores_arrays();
    const hpw_item cds = {"cds", HPW_PATH, argv[1]};
    OK(hpw_score(ITEMS(cds, {"observed", HPW_PATH, argv[2]}, {"fit", HPW_MEMORY, NULL},
                       {"vcf", HPW_PATH, "changes.vcf"}),
                 "{\"model\": \"tn93\"}", NULL, &fitted, &error));
    OK(hpw_score(ITEMS(cds, {"model", HPW_BYTES, hpw_result_bytes(fitted, "model")}), NULL, NULL,
                 &applied, &error));
    HOLDS(memcmp(changes(fitted, "posterior", HPW_DOUBLE), changes(applied, "posterior", HPW_DOUBLE),
                 hpw_result_table(fitted, "changes")->rows * sizeof(double)) == 0);
    hpw_result_free(applied);
    hpw_result_free(fitted);
    return EXIT_SUCCESS;
}
