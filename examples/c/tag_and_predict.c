/* Fits a model to a panel, picks tags, and predicts two samples from an array in memory.
 *
 * Usage: tag_and_predict PANEL MAP
 */
#include <stdio.h>
#include <stdlib.h>

#include <hapweave.h>

enum { TAGS = 20, SAMPLES = 2 };

static void print_warning(void *user_data, const char *message) {
    (void)user_data;
    fprintf(stderr, "warning: %s\n", message);
}

static void print_totals(const hpw_matrix *dosages) {
    for (ptrdiff_t sample = 0; sample < SAMPLES; sample++) {
        double total = 0;
        for (ptrdiff_t site = 0; site < (ptrdiff_t)dosages->rows; site++) {
            const float *pair = (const float *)dosages->data + site * dosages->row_stride +
                                2 * sample * dosages->column_stride;
            total += pair[0] + pair[dosages->column_stride];
        }
        printf("sample %td: %.0f ALT alleles expected at %zu sites\n", sample + 1, total,
               dosages->rows);
    }
}

/* Two made-up samples are typed at the tags: one has REF twice at each, the other is heterozygous. */
static hpw_status predict(const hpw_model *model, const hpw_table *tags, const hpw_context *context,
                          hpw_error **error) {
    int8_t counts[TAGS][SAMPLES];
    for (size_t tag = 0; tag < TAGS; tag++) {
        counts[tag][0] = 0;
        counts[tag][1] = 1;
    }
    hpw_matrix matrix = {counts, HPW_INT8, tags->rows, SAMPLES, 0, 0};
    hpw_genotypes targets = {.struct_size = sizeof targets, .sites = tags, .counts = &matrix};
    hpw_item items[] = {{"targets", HPW_GENOTYPES, &targets}, {NULL, 0, NULL}};

    hpw_result *prediction;
    hpw_status status = hpw_predict(model, items, NULL, context, &prediction, error);
    if (status == HPW_OK) {
        print_totals(hpw_result_matrix(prediction, "haplotype_dosages"));
    }
    hpw_result_free(prediction);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s PANEL MAP\n", argv[0]);
        return 2;
    }
    hpw_context context = {.struct_size = sizeof context, .warning = print_warning};
    hpw_item panel[] = {{"panel", HPW_PATH, argv[1]}, {"map", HPW_PATH, argv[2]}, {NULL, 0, NULL}};
    char params[32];
    snprintf(params, sizeof params, "{\"count\": %d}", TAGS);

    hpw_model *model = NULL;
    hpw_result *tagging = NULL;
    hpw_error *error = NULL;
    hpw_status status = hpw_model_fit(panel, NULL, &context, &model, &error);
    if (status == HPW_OK) {
        status = hpw_tag(model, NULL, params, &context, &tagging, &error);
    }
    if (status == HPW_OK) {
        const hpw_table *tags = hpw_result_table(tagging, "tags");
        const char *const *ids = hpw_table_column(tags, "id", HPW_TEXT);
        printf("%zu tags; the best is %s\n", tags->rows, tags->rows > 0 ? ids[0] : "none");
        status = predict(model, tags, &context, &error);
    }
    if (status != HPW_OK) {
        fprintf(stderr, "error: %s\n", hpw_error_message(error));
    }
    hpw_error_free(error);
    hpw_result_free(tagging);
    hpw_model_free(model);
    return status == HPW_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
