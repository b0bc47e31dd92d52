/* Exercises scoring: arrays, files, fitting, every table, and null and wrong arguments.
 *
 * Usage, in a scratch folder: scoring CDS OBSERVED
 */
#include <math.h>

#include "expect.h"

static hpw_column column_of(const hpw_result *result, const char *name) {
    const hpw_table *table;
    hpw_column column;
    OK(hpw_result_table(result, NULL, &table, &error));
    OK(hpw_table_column(table, name, &column, &error));
    return column;
}

static void from_arrays(void) {
    const char *const ids[] = {"a"}, *const whole[] = {"augcgugag"}, *const broken[] = {"ATGC"};
    const char *const refs[] = {"G"}, *const alts[] = {"A"};
    const int32_t right[] = {5}, wrong[] = {4}, missing[] = {INT32_MIN};
    hpw_changes *changes, *observed;
    hpw_scores *scores;
    hpw_result *result;

    FAILS(hpw_changes_from_sequences(1, ids, broken, NULL, NULL, &changes, &error), HPW_ERROR_INPUT,
          "record a: broken frame");
    FAILS(hpw_changes_from_sequences(1, ids, whole, "{\"top\": 1}", NULL, &changes, &error),
          HPW_ERROR_USAGE, "genetic_code");
    NULL_REFUSED(hpw_changes_from_sequences(1, ids, NULL, NULL, NULL, &changes, &error));
    OK(hpw_changes_from_sequences(1, ids, whole, NULL, NULL, &changes, &error));
    FAILS(hpw_score(changes, "{\"fit\": true}", NULL, &scores, &error), HPW_ERROR_USAGE, "observed");
    FAILS(hpw_changes_observe_arrays(changes, 1, ids, wrong, refs, alts, NULL, &observed, &error),
          HPW_ERROR_INPUT, "variant 1: a position 4: the reference base is C");
    FAILS(hpw_changes_observe_arrays(changes, 1, ids, missing, refs, alts, NULL, &observed, &error),
          HPW_ERROR_INPUT, "missing");
    OK(hpw_changes_observe_arrays(changes, 1, ids, right, refs, alts, NULL, &observed, &error));
    hpw_changes_free(changes);

    /* Only G to A has any weight, and ATG, CGT and GAG have three such valid changes. */
    OK(hpw_score(observed, "{\"matrix\": [[0,0,0,0], [0,0,0,0], [1,0,0,0], [0,0,0,0]]}", NULL,
                 &scores, &error));
    hpw_changes_free(observed);
    FAILS(hpw_scores_result(scores, "none", NULL, &result, &error), HPW_ERROR_USAGE, "peptides");
    OK(hpw_scores_result(scores, "changes", NULL, &result, &error));
    hpw_scores_free(scores);
    HOLDS(column_of(result, "posterior").rows == 9 + 6 + 7);
    HOLDS(fabs(((const double *)column_of(result, "posterior").data)[2] - 1.0 / 3) < 1e-12);
    HOLDS(((const int64_t *)column_of(result, "observed").data)[1] == 1);
    HOLDS(strcmp(((const char *const *)column_of(result, "hgvs_p").data)[1], "p.Arg2His") == 0);
    hpw_result_free(result);
}

static void from_files(const char *cds, const char *variants) {
    const char *const tables[] = {"peptides", "mass_offsets", "counts", "auc", "delong", "roc"};
    hpw_changes *changes, *observed;
    hpw_scores *scores;
    hpw_result *result;

    FAILS(hpw_changes_read("absent.fasta", NULL, NULL, NULL, &changes, &error), HPW_ERROR_IO,
          "absent.fasta");
    OK(hpw_changes_read(cds, NULL, NULL, NULL, &changes, &error));
    OK(hpw_changes_observe_file(changes, variants, NULL, &observed, &error));
    OK(hpw_score(observed, "{\"model\": \"tn93,blosum80\", \"fit\": true}", NULL, &scores, &error));
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        const hpw_table *table;
        size_t rows, columns;
        OK(hpw_scores_result(scores, tables[i], NULL, &result, &error));
        OK(hpw_result_table(result, tables[i], &table, &error));
        OK(hpw_table_shape(table, &rows, &columns, &error));
        HOLDS(rows > 0);
        hpw_result_free(result);
    }
    OK(hpw_scores_write(scores, "fitted.hws", NULL, &error));
    hpw_scores_free(scores);

    OK(hpw_score(changes, "{\"model\": \"fitted.hws\"}", NULL, &scores, &error));
    OK(hpw_scores_write(scores, "changes.vcf", NULL, &error));
    FAILS(hpw_scores_write(scores, "roc.svg", NULL, &error), HPW_ERROR_USAGE, "observed");
    NULL_REFUSED(hpw_scores_write(scores, NULL, NULL, &error));
    hpw_scores_free(scores);
    hpw_changes_free(observed);
    hpw_changes_free(changes);
}

int main(int argc, char **argv) {
    hpw_scores *scores;
    HOLDS(argc == 3);
    NULL_REFUSED(hpw_score(NULL, NULL, NULL, &scores, &error));
    hpw_changes_free(NULL);
    hpw_scores_free(NULL);
    from_arrays();
    from_files(argv[1], argv[2]);
    return EXIT_SUCCESS;
}
