/* Fits a model to a panel, picks tags, and predicts two samples from arrays in memory.
 *
 * Usage: tag_and_predict PANEL MAP
 */
#include <stdio.h>
#include <stdlib.h>

#include "hapweave.h"

enum { TAGS = 20, SAMPLES = 2 };

static hpw_error *error;

static void check(hpw_status status) {
    if (status != HPW_OK) {
        fprintf(stderr, "error: %s\n", hpw_error_message(error));
        hpw_error_free(error);
        exit(EXIT_FAILURE);
    }
}

static void print_warning(void *user_data, const char *message) {
    (void)user_data;
    fprintf(stderr, "warning: %s\n", message);
}

static const void *column(const hpw_table *table, const char *name) {
    hpw_column found;
    check(hpw_table_column(table, name, &found, &error));
    return found.data;
}

/* Types two made-up samples at the tags: one has REF twice at each, the other is heterozygous. */
static hpw_genotypes *type_samples(const hpw_table *tags, size_t count, const hpw_context *context) {
    const char *const *columns[3];
    const int64_t *positions = column(tags, "pos");
    columns[0] = column(tags, "chrom");
    columns[1] = column(tags, "ref");
    columns[2] = column(tags, "alt");

    /* Tags come in order of rank, and sites must be in order of position. */
    const char *text[3][TAGS];
    int32_t sorted_bp[TAGS];
    int8_t counts[TAGS][SAMPLES];
    for (size_t tag = 0; tag < count; tag++) {
        size_t row = 0;
        for (size_t other = 0; other < count; other++) {
            row += positions[other] < positions[tag] ||
                   (other < tag && positions[other] == positions[tag]);
        }
        for (int field = 0; field < 3; field++) {
            text[field][row] = columns[field][tag];
        }
        sorted_bp[row] = (int32_t)positions[tag];
        counts[row][0] = 0;
        counts[row][1] = 1;
    }

    hpw_sites sites = {.struct_size = sizeof sites, .count = count, .chrom = text[0],
                       .position_bp = sorted_bp, .ref = text[1], .alt = text[2]};
    hpw_matrix matrix = {.data = counts, .element_type = HPW_INT8, .rows = count,
                         .columns = SAMPLES};
    hpw_genotypes *targets;
    check(hpw_genotypes_from_matrix(&sites, NULL, &matrix, 0, context, &targets, &error));
    return targets;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s PANEL MAP\n", argv[0]);
        return 2;
    }
    hpw_context context = {.struct_size = sizeof context, .warning = print_warning};

    hpw_genotypes *panel;
    hpw_map *map;
    hpw_model *model;
    check(hpw_genotypes_read(argv[1], &context, &panel, &error));
    check(hpw_map_read(argv[2], &context, &map, &error));
    check(hpw_model_fit(panel, map, NULL, &context, &model, &error));
    hpw_genotypes_free(panel);
    hpw_map_free(map);

    hpw_result *tagging;
    const hpw_table *tags;
    size_t count, columns;
    char params[32];
    snprintf(params, sizeof params, "{\"count\": %d}", TAGS);
    check(hpw_tag(model, params, &context, &tagging, &error));
    check(hpw_result_table(tagging, "tags", &tags, &error));
    check(hpw_table_shape(tags, &count, &columns, &error));
    const char *const *ids = column(tags, "id");
    printf("%zu tags; the best is %s\n", count, count > 0 ? ids[0] : "none");

    hpw_genotypes *targets = type_samples(tags, count, &context);
    hpw_result *prediction;
    hpw_matrix dosages;
    check(hpw_predict(model, targets, NULL, NULL, &context, &prediction, &error));
    check(hpw_result_matrix(prediction, "haplotype_dosages", &dosages, &error));
    for (ptrdiff_t sample = 0; sample < SAMPLES; sample++) {
        double total = 0;
        for (ptrdiff_t site = 0; site < (ptrdiff_t)dosages.rows; site++) {
            const float *pair = (const float *)dosages.data + site * dosages.row_stride +
                                2 * sample * dosages.column_stride;
            total += pair[0] + pair[dosages.column_stride];
        }
        printf("sample %td: %.0f ALT alleles expected at %zu sites\n", sample + 1, total,
               dosages.rows);
    }

    hpw_result_free(prediction);
    hpw_genotypes_free(targets);
    hpw_result_free(tagging);
    hpw_model_free(model);
    return EXIT_SUCCESS;
}
