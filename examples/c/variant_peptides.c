/* Ranks the changes of coding sequences, and writes the peptides of the likeliest 5%.
 *
 * Usage: variant_peptides CDS.fasta PEPTIDES.fasta
 */
#include <stdio.h>
#include <stdlib.h>

#include <hapweave.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: variant_peptides CDS.fasta PEPTIDES.fasta\n");
        return 2;
    }
    hpw_item items[] = {{"cds", HPW_PATH, argv[1]}, {"peptides", HPW_PATH, argv[2]}, {NULL, 0, NULL}};
    hpw_result *result;
    hpw_error *error;
    if (hpw_score(items, "{\"top_fraction\": 0.05}", NULL, &result, &error) != HPW_OK) {
        fprintf(stderr, "error: %s\n", hpw_error_message(error));
        hpw_error_free(error);
        return EXIT_FAILURE;
    }
    const hpw_table *changes = hpw_result_table(result, "changes");
    const char *const *ids = hpw_table_column(changes, "id", HPW_TEXT);
    const char *const *names = hpw_table_column(changes, "hgvs_p", HPW_TEXT);
    const double *posteriors = hpw_table_column(changes, "posterior", HPW_DOUBLE);
    printf("%zu changes; the likeliest is %s %s, at %.3g\n", changes->rows, ids[0], names[0],
           posteriors[0]);
    hpw_result_free(result);
    return EXIT_SUCCESS;
}
