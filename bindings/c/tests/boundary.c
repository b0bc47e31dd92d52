/* Exercises the boundary: null and wrong arguments, strides, callbacks, files and every job.
 *
 * Usage: boundary PANEL TYPED FOLDER
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "expect.h"

enum { SITES = 4, HAPLOTYPES = 6 };

static const char *const chroms[SITES] = {"1", "1", "1", "1"};
static const int32_t positions[SITES] = {100, 200, 300, 400};
static const hpw_sites sites = {sizeof sites, SITES, chroms, positions, NULL, NULL, NULL};
static const int8_t alleles[SITES][HAPLOTYPES] = {
    {0, 0, 1, 1, 0, 1}, {0, 0, 1, 1, 0, 1}, {1, 1, 0, 0, 1, 0}, {0, 0, 1, 1, 0, 1}};

static hpw_model *small_model(void) {
    const double cm[SITES] = {0, 0.001, 0.002, 0.003};
    hpw_matrix matrix = {alleles, HPW_INT8, SITES, HAPLOTYPES, 0, 0};
    hpw_genotypes *panel;
    hpw_map *map;
    hpw_model *model;
    OK(hpw_genotypes_from_matrix(&sites, NULL, &matrix, 1, NULL, &panel, &error));
    OK(hpw_map_from_arrays(SITES, NULL, positions, cm, &map, &error));
    OK(hpw_model_fit(panel, map, "{\"model\": \"ls-hom\"}", NULL, &model, &error));
    hpw_map_free(map);
    hpw_genotypes_free(panel);
    return model;
}

/* One sample with ALT twice at the first site and one with REF twice, missing everywhere else. */
static void predicts_from(const hpw_model *model, hpw_matrix counts) {
    hpw_genotypes *targets;
    hpw_result *result;
    hpw_matrix dosages;
    OK(hpw_genotypes_from_matrix(&sites, NULL, &counts, 0, NULL, &targets, &error));
    OK(hpw_predict(model, targets, NULL, NULL, NULL, &result, &error));
    OK(hpw_result_matrix(result, NULL, &dosages, &error));
    const float *values = dosages.data;
    HOLDS(dosages.rows == SITES && dosages.columns == 4 && dosages.row_stride == 4);
    HOLDS(values[0] == 1 && values[2] == 0 && values[4] > 0.9 && values[6] < 0.1);
    HOLDS(values[8] < 0.1 && values[10] > 0.9);
    hpw_result_free(result);
    hpw_genotypes_free(targets);
}

static void reads_every_layout(const hpw_model *model) {
    const uint8_t by_row[] = {2, 0, 255, 255, 255, 255, 255, 255};
    const int32_t by_column[] = {2, INT32_MIN, INT32_MIN, INT32_MIN, 0, -1, -1, -1};
    const double backwards[] = {NAN, NAN, NAN, NAN, NAN, NAN, 0, 2};
    predicts_from(model, (hpw_matrix){by_row, HPW_UINT8, SITES, 2, 0, 0});
    predicts_from(model, (hpw_matrix){by_column, HPW_INT32, SITES, 2, 1, SITES});
    predicts_from(model, (hpw_matrix){backwards + 7, HPW_DOUBLE, SITES, 2, -2, -1});
}

static void refuses_null_pointers(const hpw_model *model) {
    hpw_genotypes *genotypes;
    hpw_map *map;
    hpw_model *other;
    hpw_result *result = (hpw_result *)&genotypes;
    const hpw_table *table;
    hpw_matrix matrix = {NULL, HPW_INT8, SITES, HAPLOTYPES, 0, 0};
    hpw_column column;
    size_t size;
    NULL_REFUSED(hpw_tag(NULL, NULL, NULL, &result, &error));
    HOLDS(result == NULL && hpw_tag(NULL, NULL, NULL, NULL, NULL) == HPW_ERROR_USAGE);
    NULL_REFUSED(hpw_tag(model, "{\"count\": 1}", NULL, NULL, &error));
    NULL_REFUSED(hpw_genotypes_read(NULL, NULL, &genotypes, &error));
    NULL_REFUSED(hpw_genotypes_from_matrix(NULL, NULL, &matrix, 1, NULL, &genotypes, &error));
    NULL_REFUSED(hpw_genotypes_from_matrix(&sites, NULL, NULL, 1, NULL, &genotypes, &error));
    NULL_REFUSED(hpw_genotypes_from_matrix(&sites, NULL, &matrix, 1, NULL, &genotypes, &error));
    NULL_REFUSED(hpw_map_read(NULL, NULL, &map, &error));
    NULL_REFUSED(hpw_map_from_arrays(SITES, NULL, positions, NULL, &map, &error));
    NULL_REFUSED(hpw_model_fit(NULL, NULL, NULL, NULL, &other, &error));
    NULL_REFUSED(hpw_model_open(NULL, NULL, NULL, NULL, &other, &error));
    NULL_REFUSED(hpw_model_save(model, NULL, NULL, &error));
    NULL_REFUSED(hpw_predict(model, NULL, NULL, NULL, NULL, &result, &error));
    NULL_REFUSED(hpw_evaluate(model, NULL, NULL, NULL, 3, NULL, NULL, NULL, &result, &error));
    NULL_REFUSED(hpw_compare(NULL, NULL, NULL, &result, &error));
    NULL_REFUSED(hpw_model_rates(NULL, NULL, &result, &error));
    NULL_REFUSED(hpw_likelihood(model, NULL, NULL, &result, &error));
    NULL_REFUSED(hpw_sample(NULL, NULL, NULL, &result, &error));
    NULL_REFUSED(hpw_tags_read(NULL, &result, &error));
    NULL_REFUSED(hpw_methods(NULL, NULL, &error));
    NULL_REFUSED(hpw_result_table(NULL, NULL, &table, &error));
    NULL_REFUSED(hpw_result_matrix(NULL, NULL, &matrix, &error));
    NULL_REFUSED(hpw_table_shape(NULL, &size, &size, &error));
    NULL_REFUSED(hpw_table_column(NULL, "pos", &column, &error));
    NULL_REFUSED(hpw_table_column_at(NULL, 0, &column, &error));
    NULL_REFUSED(hpw_table_write(NULL, "-", &error));
    hpw_genotypes_free(NULL);
    hpw_map_free(NULL);
    hpw_model_free(NULL);
    hpw_result_free(NULL);
}

static void refuses_wrong_arguments(const hpw_model *model) {
    hpw_genotypes *genotypes;
    hpw_result *result;
    hpw_matrix matrix = {alleles, HPW_INT8, SITES - 1, HAPLOTYPES, 0, 0};
    FAILS(hpw_genotypes_from_matrix(&sites, NULL, &matrix, 1, NULL, &genotypes, &error),
          HPW_ERROR_USAGE, "shape");
    matrix.rows = SIZE_MAX / 2;
    FAILS(hpw_genotypes_from_matrix(&sites, NULL, &matrix, 1, NULL, &genotypes, &error),
          HPW_ERROR_USAGE, "overflow");
    FAILS(hpw_genotypes_read("no such file", NULL, &genotypes, &error), HPW_ERROR_IO, "no such");
    FAILS(hpw_genotypes_read("\xff", NULL, &genotypes, &error), HPW_ERROR_USAGE, "UTF-8");
    FAILS(hpw_tag(model, "{", NULL, &result, &error), HPW_ERROR_USAGE, "JSON");
    FAILS(hpw_tag(model, "{\"cont\": 1}", NULL, &result, &error), HPW_ERROR_USAGE, "count");

    struct {
        hpw_context known;
        uint64_t later;
    } larger = {{.struct_size = sizeof larger}, 0};
    OK(hpw_methods(&larger.known, &result, &error));
    hpw_result_free(result);
    larger.later = 1;
    FAILS(hpw_methods(&larger.known, &result, &error), HPW_ERROR_USAGE, "lacks");
    larger.known.struct_size = offsetof(hpw_context, seed);
    OK(hpw_methods(&larger.known, &result, &error));
    hpw_result_free(result);
}

static void has_shape(hpw_result *result, size_t rows, size_t columns) {
    const hpw_table *table;
    size_t shape[2];
    OK(hpw_result_table(result, NULL, &table, &error));
    OK(hpw_table_shape(table, &shape[0], &shape[1], &error));
    HOLDS(shape[0] == rows && shape[1] == columns);
    hpw_result_free(result);
}

static void queries_the_model(const hpw_model *model) {
    hpw_matrix matrix = {alleles, HPW_INT8, SITES, HAPLOTYPES, 0, 0};
    hpw_genotypes *targets;
    hpw_result *result;
    OK(hpw_compare(model, "{\"folds\": 3}", NULL, &result, &error));
    has_shape(result, 7, 6);
    OK(hpw_model_rates(model, NULL, &result, &error));
    has_shape(result, SITES - 1, 5);
    OK(hpw_sample(model, "{\"count\": 3}", NULL, &result, &error));
    has_shape(result, SITES, 5 + 3);
    OK(hpw_genotypes_from_matrix(&sites, NULL, &matrix, 1, NULL, &targets, &error));
    OK(hpw_likelihood(model, targets, NULL, &result, &error));
    has_shape(result, HAPLOTYPES, 4);
    hpw_genotypes_free(targets);
}

static void count_progress(void *user_data, const char *stage, uint64_t done, uint64_t total) {
    *(int *)user_data += stage != NULL && (total == 0 || done <= total);
}

static int after_progress(void *user_data) { return *(int *)user_data > 0; }

static const char *in_folder(const char *folder, const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

/* Writes files that the test then compares with the library's own results. */
static void runs_every_job(const char *panel, const char *typed, const char *folder) {
    hpw_model *fitted, *model;
    hpw_genotypes *targets;
    hpw_result *result, *names;
    const hpw_table *table;
    hpw_column tags;
    OK(hpw_model_open(panel, NULL, NULL, NULL, &fitted, &error));
    OK(hpw_model_save(fitted, in_folder(folder, "panel.hwm"), NULL, &error));
    OK(hpw_model_open(in_folder(folder, "panel.hwm"), NULL, NULL, NULL, &model, &error));
    hpw_model_free(fitted);

    OK(hpw_tag(model, "{\"count\": 10}", NULL, &result, &error));
    OK(hpw_result_table(result, NULL, &table, &error));
    OK(hpw_table_write(table, in_folder(folder, "tags.tsv"), &error));
    FAILS(hpw_table_column(table, "gains", &tags, &error), HPW_ERROR_USAGE, "maf, gain");
    hpw_result_free(result);

    OK(hpw_tags_read(in_folder(folder, "tags.tsv"), &names, &error));
    OK(hpw_result_table(names, "tags", &table, &error));
    OK(hpw_table_column_at(table, 0, &tags, &error));
    OK(hpw_evaluate(model, NULL, tags.data, NULL, tags.rows, in_folder(folder, "report.html"), NULL,
                    NULL, &result, &error));
    OK(hpw_result_table(result, "scores", &table, &error));
    OK(hpw_table_write(table, in_folder(folder, "scores.tsv"), &error));
    hpw_result_free(result);
    hpw_result_free(names);

    int heard = 0;
    hpw_context context = {.struct_size = sizeof context, .user_data = &heard,
                           .progress = count_progress, .cancelled = after_progress};
    OK(hpw_genotypes_read(typed, NULL, &targets, &error));
    FAILS(hpw_predict(model, targets, in_folder(folder, "cancelled.vcf"), NULL, &context, &result,
                      &error),
          HPW_ERROR_CANCELLED, "cancelled");
    OK(hpw_predict(model, targets, in_folder(folder, "imputed.vcf"), "{\"gp\": true}", NULL,
                   &result, &error));
    hpw_result_free(result);
    hpw_genotypes_free(targets);
    hpw_model_free(model);
}

int main(int argc, char **argv) {
    HOLDS(argc == 4 && hpw_abi_version() == HPW_ABI_VERSION && strchr(hpw_version(), '.'));
    hpw_model *model = small_model();
    reads_every_layout(model);
    queries_the_model(model);
    refuses_null_pointers(model);
    refuses_wrong_arguments(model);
    hpw_model_free(model);
    runs_every_job(argv[1], argv[2], argv[3]);
    return EXIT_SUCCESS;
}
