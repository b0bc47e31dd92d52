/* Null and wrong arguments, struct sizes, memory layouts, and models in memory. */
#include <math.h>

#include "expect.h"

enum { SITES = 4, HAPLOTYPES = 6 };

typedef hpw_status model_job(const hpw_model *, const hpw_item *, const char *, const hpw_context *,
                             hpw_result **, hpw_error **);

static const char *const chroms[SITES] = {"1", "1", "1", "1"};
static const int32_t positions[SITES] = {100, 200, 300, 400};
static const hpw_column site_columns[] = {{"chrom", HPW_TEXT, chroms}, {"pos", HPW_INT32, positions}};
static const hpw_table sites = {SITES, 2, site_columns};
static const int8_t alleles[SITES][HAPLOTYPES] = {
    {0, 0, 1, 1, 0, 1}, {0, 0, 1, 1, 0, 1}, {1, 1, 0, 0, 1, 0}, {0, 0, 1, 1, 0, 1}};
static const hpw_matrix haplotypes = {alleles, HPW_INT8, SITES, HAPLOTYPES, 0, 0};
static const hpw_genotypes panel = {sizeof panel, &sites, NULL, &haplotypes, NULL, NULL};

static hpw_model *small_model(void) {
    const double cm[SITES] = {0, 0.001, 0.002, 0.003};
    hpw_table map = TABLE(SITES, {"pos", HPW_INT32, positions}, {"cM", HPW_DOUBLE, cm});
    hpw_model *model;
    OK(hpw_model_fit(ITEMS({"panel", HPW_GENOTYPES, &panel}, {"map", HPW_TABLE, &map}),
                     "{\"model\": \"ls-hom\"}", NULL, &model, &error));
    return model;
}

/* One sample with ALT twice at the first site and one with REF twice, missing everywhere else. */
static void predicts_from(const hpw_model *model, const hpw_table *typed, hpw_matrix counts) {
    hpw_genotypes targets = {sizeof targets, typed, NULL, NULL, &counts, NULL};
    hpw_result *result;
    OK(hpw_predict(model, ITEMS({"targets", HPW_GENOTYPES, &targets}), NULL, NULL, &result, &error));
    const hpw_matrix *dosages = hpw_result_matrix(result, "haplotype_dosages");
    HOLDS(dosages->rows == SITES && dosages->columns == 4 && dosages->element_type == HPW_FLOAT);
    HOLDS(CELL(float, dosages, 0, 0) == 1 && CELL(float, dosages, 0, 2) == 0);
    HOLDS(CELL(float, dosages, 1, 0) > 0.9 && CELL(float, dosages, 1, 2) < 0.1);
    HOLDS(CELL(float, dosages, 2, 0) < 0.1 && CELL(float, dosages, 2, 2) > 0.9);
    hpw_result_free(result);
}

static void reads_every_layout(const hpw_model *model) {
    const uint8_t by_row[] = {2, 0, 255, 255, 255, 255, 255, 255}, from_1[] = {3, 1, 0, 0, 0, 0, 0, 0};
    const int32_t by_column[] = {2, INT32_MIN, INT32_MIN, INT32_MIN, 0, -1, -1, -1};
    const double backwards[] = {NAN, NAN, NAN, NAN, NAN, NAN, 0, 2};
    predicts_from(model, &sites, (hpw_matrix){by_row, HPW_UINT8, SITES, 2, 0, 0});
    predicts_from(model, &sites, (hpw_matrix){from_1, HPW_UINT8_FROM_1, SITES, 2, 0, 0});
    predicts_from(model, &sites, (hpw_matrix){by_column, HPW_INT32, SITES, 2, 1, SITES});
    predicts_from(model, &sites, (hpw_matrix){backwards + 7, HPW_DOUBLE, SITES, 2, -2, -1});

    const int64_t numbered[] = {1, 1};
    const double unsorted[] = {400, 100};
    const float counts[] = {NAN, NAN, 2, 0};
    predicts_from(model, &TABLE(2, {"CHROM", HPW_INT64, numbered}, {"POS", HPW_DOUBLE, unsorted}),
                  (hpw_matrix){counts, HPW_FLOAT, 2, 2, 0, 0});
}

static void settles_a_doubtful_call(const hpw_model *model) {
    const int8_t counts[SITES] = {2, 1, 0, 2};
    const double shares[3][SITES] = {{0, 0, 1, 0}, {0, 0.55, 0, 0}, {1, 0.45, 0, 1}};
    hpw_matrix calls = {counts, HPW_INT8, SITES, 1, 0, 0}, p[3];
    for (size_t count = 0; count < 3; count++) {
        p[count] = (hpw_matrix){shares[count], HPW_DOUBLE, SITES, 1, 0, 0};
    }
    const hpw_genotypes targets = {sizeof targets, &sites, NULL, NULL, &calls, NULL};
    const hpw_item *items = ITEMS({"targets", HPW_GENOTYPES, &targets}, {"p_aa", HPW_MATRIX, p},
                                  {"p_ab", HPW_MATRIX, p + 1}, {"p_bb", HPW_MATRIX, p + 2});
    hpw_result *result;
    OK(hpw_predict(model, items, "{\"probabilities\": true}", NULL, &result, &error));
    const hpw_matrix *dosages = hpw_result_matrix(result, "haplotype_dosages");
    HOLDS(CELL(float, dosages, 1, 0) + CELL(float, dosages, 1, 1) > 1.8);
    hpw_result_free(result);
    FAILS(hpw_predict(model, items, NULL, NULL, NULL, &error), HPW_ERROR_USAGE, "probabilities");
    p[1].rows = 1;
    FAILS(hpw_predict(model, items, "{\"probabilities\": true}", NULL, NULL, &error), HPW_ERROR_USAGE,
          "shape");
}

static void keeps_haploid_calls(void) {
    const int8_t flags[3] = {1, 0, 1}, counts[SITES][3] = {{2, 1, 1}, {0, 2, 0}, {0, 0, 2}, {2, 2, -1}};
    const int8_t wanted[SITES][6] = {
        {1, -2, 0, 1, -1, -2}, {0, -2, 1, 1, 0, -2}, {0, -2, 0, 0, 1, -2}, {1, -2, 1, 1, -1, -2}};
    hpw_matrix matrix = {counts, HPW_INT8, SITES, 3, 0, 0}, marks = {flags, HPW_INT8, SITES, 3, 0, 1};
    const hpw_genotypes given = {sizeof given, &sites, NULL, NULL, &matrix, &marks};
    hpw_result *first, *second;
    OK(hpw_read_genotypes(ITEMS({"genotypes", HPW_GENOTYPES, &given}), NULL, NULL, &first, &error));
    const hpw_genotypes again = {sizeof again, &sites, NULL, hpw_result_matrix(first, "haplotypes"), NULL,
                                 hpw_result_matrix(first, "haploid")};
    OK(hpw_read_genotypes(ITEMS({"genotypes", HPW_GENOTYPES, &again}), NULL, NULL, &second, &error));
    HOLDS(memcmp(hpw_result_matrix(second, "haplotypes")->data, wanted, sizeof wanted) == 0);
    hpw_result_free(first);
    hpw_result_free(second);
    marks.columns = 2;
    FAILS(hpw_read_genotypes(ITEMS({"genotypes", HPW_GENOTYPES, &given}), NULL, NULL, NULL, &error),
          HPW_ERROR_USAGE, "haploid");
}

static void phases_a_panel_of_counts(void) {
    const int8_t counts[SITES][6] = {
        {0, 2, 1, 0, 2, 1}, {0, 2, 1, 0, -1, 1}, {2, 0, 1, 2, 0, 1}, {0, 2, 1, 0, 2, 1}};
    const hpw_matrix matrix = {counts, HPW_INT8, SITES, 6, 0, 0};
    const hpw_genotypes unphased = {sizeof unphased, &sites, NULL, NULL, &matrix, NULL};
    hpw_model *model;
    hpw_result *result;
    OK(hpw_model_fit(ITEMS({"panel", HPW_GENOTYPES, &unphased}), NULL, NULL, &model, &error));
    OK(hpw_model_describe(model, ITEMS({"haplotypes", HPW_MEMORY, NULL}), NULL, NULL, &result, &error));
    const hpw_matrix *found = hpw_result_matrix(result, "haplotype_dosages");
    HOLDS(found->rows == SITES && found->columns == 12);
    for (size_t column = 0; column < 12; column++) {
        float first = CELL(float, found, 0, column);
        HOLDS(CELL(float, found, 1, column) == first && CELL(float, found, 2, column) == 1 - first);
    }
    hpw_result_free(result);
    hpw_model_free(model);
}

static void refuses_genotypes(hpw_genotypes genotypes, hpw_status status, const char *words) {
    hpw_model *model = (hpw_model *)&genotypes;
    FAILS(hpw_model_fit(ITEMS({"panel", HPW_GENOTYPES, &genotypes}), NULL, NULL, &model, &error),
          status, words);
    HOLDS(model == NULL);
}

static void refuses_matrix(hpw_matrix matrix, const char *words) {
    refuses_genotypes((hpw_genotypes){0, &sites, NULL, &matrix, NULL, NULL}, HPW_ERROR_USAGE, words);
}

static void refuses_sites(hpw_table table, hpw_status status, const char *words) {
    refuses_genotypes((hpw_genotypes){0, &table, NULL, &haplotypes, NULL, NULL}, status, words);
}

static void refuses_null_pointers(const hpw_model *model) {
    model_job *const jobs[] = {hpw_model_save, hpw_model_describe, hpw_compare, hpw_likelihood,
                               hpw_sample,     hpw_tag,            hpw_predict, hpw_evaluate,
                               hpw_regions,    hpw_seams};
    hpw_plugins *plugins;
    hpw_result *result;
    for (size_t job = 0; job < sizeof jobs / sizeof *jobs; job++) {
        result = (hpw_result *)&plugins;
        NULL_REFUSED(jobs[job](NULL, NULL, NULL, NULL, &result, &error));
        HOLDS(result == NULL && jobs[job](NULL, NULL, NULL, NULL, NULL, NULL) == HPW_ERROR_USAGE);
        FAILS(jobs[job](model, ITEMS({"nothing", HPW_MEMORY, NULL}), NULL, NULL, NULL, &error),
              HPW_ERROR_USAGE, "unknown item nothing; the known ones are");
    }
    const hpw_kind kinds[] = {HPW_PATH, HPW_GENOTYPES, HPW_BYTES};
    for (size_t kind = 0; kind < 3; kind++) {
        hpw_model *other;
        NULL_REFUSED(hpw_model_open(ITEMS({"panel", kinds[kind], NULL}), NULL, NULL, &other, &error));
    }
    NULL_REFUSED(hpw_model_fit(ITEMS({"panel", HPW_GENOTYPES, &panel}), NULL, NULL, NULL, &error));
    NULL_REFUSED(hpw_predict(model, ITEMS({"output", HPW_WRITER, NULL}), NULL, NULL, NULL, &error));
    NULL_REFUSED(hpw_call(ITEMS({"intensities", HPW_INTENSITIES, NULL}), NULL, NULL, NULL, &error));
    NULL_REFUSED(hpw_score(ITEMS({"cds", HPW_TABLE, NULL}), NULL, NULL, NULL, &error));
    NULL_REFUSED(hpw_plugins_load(NULL, 1, &plugins, &error));
    NULL_REFUSED(hpw_plugin_check(NULL, NULL, NULL, NULL, NULL, &error));
    NULL_REFUSED(hpw_table_write(NULL, "-", &error));
    NULL_REFUSED(hpw_table_write(&sites, NULL, &error));
    refuses_genotypes((hpw_genotypes){0, NULL, NULL, &haplotypes, NULL, NULL}, HPW_ERROR_USAGE, "NULL");
    refuses_genotypes((hpw_genotypes){0, &sites, NULL, NULL, NULL, NULL}, HPW_ERROR_USAGE, "NULL");
    refuses_matrix((hpw_matrix){NULL, HPW_INT8, SITES, HAPLOTYPES, 0, 0}, "NULL");
    refuses_sites((hpw_table){SITES, 2, NULL}, HPW_ERROR_USAGE, "NULL");
    refuses_sites(TABLE(SITES, {"chrom", HPW_TEXT, NULL}), HPW_ERROR_USAGE, "NULL");
    refuses_sites(TABLE(SITES, {NULL, HPW_TEXT, chroms}), HPW_ERROR_USAGE, "NULL");

    HOLDS(!hpw_result_items(NULL) && !hpw_result_table(NULL, "tags") && !hpw_result_matrix(NULL, NULL));
    HOLDS(!hpw_result_bytes(NULL, "") && !hpw_table_column(NULL, "pos", HPW_INT32));
    HOLDS(!hpw_table_column(&sites, NULL, HPW_INT32) && !hpw_table_column(&sites, "pos", HPW_INT64));
    HOLDS(hpw_table_column(&sites, "pos", HPW_INT32) == positions);
    hpw_model_free(NULL);
    hpw_plugins_free(NULL);
    hpw_result_free(NULL);
}

static void refuses_wrong_arguments(const hpw_model *model) {
    const char *const not_utf8[SITES] = {"1", "1", "\xff", "1"};
    const int32_t missing[SITES] = {100, INT32_MIN, 300, 400};
    refuses_matrix((hpw_matrix){alleles, HPW_INT8, SITES - 1, HAPLOTYPES, 0, 0}, "shape");
    refuses_matrix((hpw_matrix){alleles, HPW_INT8, SITES, HAPLOTYPES - 1, 0, 0}, "shape");
    refuses_matrix((hpw_matrix){alleles, HPW_INT8, SIZE_MAX / 2, HAPLOTYPES, 0, 0}, "overflow");
    refuses_matrix((hpw_matrix){alleles, HPW_INT8, SIZE_MAX, SIZE_MAX, PTRDIFF_MIN, PTRDIFF_MIN}, "overflow");
    refuses_matrix((hpw_matrix){alleles, HPW_TEXT, SITES, HAPLOTYPES, 0, 0}, "element type");
    refuses_sites((hpw_table){SIZE_MAX, 2, site_columns}, HPW_ERROR_USAGE, "cannot have");
    refuses_sites((hpw_table){SITES, 1, site_columns}, HPW_ERROR_USAGE, "no column pos");
    refuses_sites(TABLE(SITES, {"chrom", HPW_TEXT, not_utf8}), HPW_ERROR_USAGE, "UTF-8");
    refuses_sites(TABLE(SITES, site_columns[0], {"pos", HPW_INT32, missing}), HPW_ERROR_INPUT, "row 2");

    FAILS(hpw_predict(model, NULL, NULL, NULL, NULL, &error), HPW_ERROR_USAGE, "targets is needed");
    FAILS(hpw_predict(model, ITEMS({"targets", HPW_TABLE, &sites}), NULL, NULL, NULL, &error),
          HPW_ERROR_USAGE, "HPW_PATH or HPW_GENOTYPES");
    FAILS(hpw_predict(model, ITEMS({"targets", HPW_PATH, "a"}, {"targets", HPW_PATH, "b"}), NULL, NULL,
                      NULL, &error),
          HPW_ERROR_USAGE, "repeated");
    FAILS(hpw_predict(model, ITEMS({"targets", HPW_PATH, "a.vcf"}, {"output", HPW_PATH, "./a.vcf"}),
                      NULL, NULL, NULL, &error),
          HPW_ERROR_USAGE, "overwrite");
    FAILS(hpw_predict(model, ITEMS({"targets", HPW_PATH, "no such file"}), NULL, NULL, NULL, &error),
          HPW_ERROR_IO, "no such");
    FAILS(hpw_predict(model, ITEMS({"targets", HPW_PATH, "\xff"}), NULL, NULL, NULL, &error),
          HPW_ERROR_USAGE, "UTF-8");
    FAILS(hpw_tag(model, NULL, "\xff", NULL, NULL, &error), HPW_ERROR_USAGE, "UTF-8");
    FAILS(hpw_tag(model, NULL, "{", NULL, NULL, &error), HPW_ERROR_USAGE, "JSON");
    FAILS(hpw_tag(model, NULL, "{\"cont\": 1}", NULL, NULL, &error), HPW_ERROR_USAGE, "count");
}

static void takes_smaller_and_larger_structs(void) {
    struct {
        hpw_context known;
        uint64_t later;
    } larger = {{.struct_size = sizeof larger}, 0};
    OK(hpw_methods(NULL, NULL, &larger.known, NULL, &error));
    larger.later = 1;
    FAILS(hpw_methods(NULL, NULL, &larger.known, NULL, &error), HPW_ERROR_USAGE, "lacks");
    larger.known.struct_size = 3;
    FAILS(hpw_methods(NULL, NULL, &larger.known, NULL, &error), HPW_ERROR_USAGE, "struct_size");

    /* On the heap, so that a memory checker sees any read past its end. */
    size_t *smaller = calloc(2, sizeof *smaller);
    if (smaller != NULL) {
        smaller[0] = 2 * sizeof *smaller;
    }
    OK(hpw_methods(NULL, NULL, (const hpw_context *)smaller, NULL, &error));
    free(smaller);
}

static void has_shape(const hpw_result *result, const char *name, size_t rows, size_t columns) {
    const hpw_table *table = hpw_result_table(result, name);
    HOLDS(table != NULL && table->rows == rows && table->column_count == columns);
}

static double first_likelihood(const hpw_model *model) {
    hpw_result *result;
    OK(hpw_likelihood(model, ITEMS({"targets", HPW_GENOTYPES, &panel}), NULL, NULL, &result, &error));
    has_shape(result, "likelihoods", HAPLOTYPES, 4);
    const double *logs = hpw_table_column(hpw_result_items(result)->value, "log_likelihood", HPW_DOUBLE);
    double first = logs[0];
    hpw_result_free(result);
    return first;
}

static void queries_the_model(const hpw_model *model) {
    hpw_result *result, *read;
    OK(hpw_compare(model, NULL, "{\"folds\": 3}", NULL, &result, &error));
    has_shape(result, "code_lengths", 7, 6);
    hpw_result_free(result);
    OK(hpw_model_describe(model, ITEMS({"rates", HPW_MEMORY, NULL}), NULL, NULL, &result, &error));
    has_shape(result, "rates", SITES - 1, 5);
    has_shape(result, "samples", HAPLOTYPES / 2, 1);
    HOLDS(hpw_result_table(result, "sites") == NULL);
    hpw_result_free(result);

    OK(hpw_sample(model, NULL, "{\"count\": 8}", NULL, &result, &error));
    hpw_genotypes drawn = {sizeof drawn, hpw_result_table(result, "sites"), NULL,
                           hpw_result_matrix(result, "haplotypes"), NULL, NULL};
    OK(hpw_read_genotypes(ITEMS({"genotypes", HPW_GENOTYPES, &drawn}), NULL, NULL, &read, &error));
    has_shape(read, "sites", SITES, 5);
    HOLDS(memcmp(hpw_result_matrix(read, "haplotypes")->data, drawn.haplotypes->data, SITES * 8) == 0);
    hpw_result_free(read);
    hpw_result_free(result);
}

static void keeps_the_model_in_memory(const hpw_model *model) {
    hpw_result *saved;
    hpw_model *loaded, *broken;
    OK(hpw_model_save(model, NULL, NULL, NULL, &saved, &error));
    hpw_bytes bytes = *hpw_result_bytes(saved, "model");
    OK(hpw_model_open(ITEMS({"panel", HPW_BYTES, &bytes}), NULL, NULL, &loaded, &error));
    bytes.size--;
    FAILS(hpw_model_open(ITEMS({"panel", HPW_BYTES, &bytes}), NULL, NULL, &broken, &error),
          HPW_ERROR_INPUT, "truncated");
    hpw_result_free(saved);
    HOLDS(first_likelihood(loaded) == first_likelihood(model) && first_likelihood(model) < 0);
    hpw_model_free(loaded);
}

int main(void) {
    HOLDS(hpw_abi_version() == HPW_ABI_VERSION && strchr(hpw_version(), '.'));
    hpw_model *model = small_model();
    reads_every_layout(model);
    keeps_haploid_calls();
    phases_a_panel_of_counts();
    settles_a_doubtful_call(model);
    refuses_null_pointers(model);
    refuses_wrong_arguments(model);
    takes_smaller_and_larger_structs();
    queries_the_model(model);
    keeps_the_model_in_memory(model);
    hpw_model_free(model);
    return EXIT_SUCCESS;
}
