/* Ranks the changes of coding sequences, and writes the peptides of the likeliest 5%.
 *
 * Usage: variant_peptides CDS.fasta PEPTIDES.fasta
 */
#include <stdio.h>
#include <stdlib.h>

#include "hapweave.h"

int main(int argc, char **argv) {
    hpw_changes *changes = NULL;
    hpw_scores *scores = NULL;
    hpw_result *result = NULL;
    hpw_error *error = NULL;
    const hpw_table *table;
    hpw_column ids, names, posteriors;

    if (argc != 3) {
        fprintf(stderr, "usage: variant_peptides CDS.fasta PEPTIDES.fasta\n");
        return 2;
    }
    int failed = hpw_changes_read(argv[1], NULL, NULL, NULL, &changes, &error) ||
                 hpw_score(changes, "{\"top_fraction\": 0.05}", NULL, &scores, &error) ||
                 hpw_scores_write(scores, argv[2], NULL, &error) ||
                 hpw_scores_result(scores, "changes", NULL, &result, &error) ||
                 hpw_result_table(result, NULL, &table, &error) ||
                 hpw_table_column(table, "id", &ids, &error) ||
                 hpw_table_column(table, "hgvs_p", &names, &error) ||
                 hpw_table_column(table, "posterior", &posteriors, &error);
    if (failed) {
        fprintf(stderr, "%s\n", hpw_error_message(error));
    } else {
        printf("%zu changes; the likeliest is %s %s, at %.3g\n", ids.rows,
               *(const char *const *)ids.data, *(const char *const *)names.data,
               *(const double *)posteriors.data);
    }
    hpw_error_free(error);
    hpw_result_free(result);
    hpw_scores_free(scores);
    hpw_changes_free(changes);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
