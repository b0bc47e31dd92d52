/* Runs the jobs on haplotypes into files, which the test compares with the command line's.
 *
 * Usage: files PANEL TYPED TRUTH
 */
#include "expect.h"

static int add_rows(void *user_data, const hpw_result *block) {
    const hpw_matrix *dosages = hpw_result_matrix(block, "haplotype_dosages");
    *(size_t *)user_data += dosages->rows;
    return dosages->rows != hpw_result_table(block, "sites")->rows;
}

static void reads_males_as_haploid(void) {
    FILE *map = fopen("x.map", "w"), *ped = fopen("x.ped", "w");
    HOLDS(map && ped && fputs("23 a 0 100\n", map) >= 0 && fclose(map) == 0);
    HOLDS(fputs("f he 0 0 1 -9 G G\nf she 0 0 2 -9 A G\n", ped) >= 0 && fclose(ped) == 0);
    const char *const old[] = {"23"}, *const new[] = {"X"};
    hpw_table names = TABLE(1, {"chrom", HPW_TEXT, old}, {"name", HPW_TEXT, new});
    hpw_result *result;
    OK(hpw_read_genotypes(ITEMS({"genotypes", HPW_PATH, "x.ped"}, {"chromosomes", HPW_TABLE, &names}), NULL,
                          NULL, &result, &error));
    const hpw_matrix *alleles = hpw_result_matrix(result, "haplotypes");
    HOLDS(CELL(int8_t, alleles, 0, 1) == -2);
    HOLDS(CELL(int8_t, alleles, 0, 2) + CELL(int8_t, alleles, 0, 3) == 1);
    hpw_result_free(result);
}

static void designs_under_constraints(const hpw_model *model, const hpw_context *context) {
    const char *const ids[] = {"rs376678365", "rs0"}, *const chrom[] = {"20"};
    const int32_t start[] = {1100000}, end[] = {1400000};
    const hpw_table include = TABLE(2, {"id", HPW_TEXT, ids});
    const hpw_table exclude =
        TABLE(1, {"chrom", HPW_TEXT, chrom}, {"start", HPW_INT32, start}, {"end", HPW_INT32, end});
    hpw_result *result;
    OK(hpw_tag(model,
               ITEMS({"include", HPW_TABLE, &include}, {"exclude", HPW_TABLE, &exclude},
                     {"existing", HPW_PATH, "tags.tsv"}, {"output", HPW_PATH, "design.vcf"},
                     {"output", HPW_MEMORY, NULL}, {"substitutes", HPW_PATH, "substitutes.tsv"}),
               "{\"budget\": 5}", context, &result, &error));
    HOLDS(hpw_result_table(result, "tags")->rows == 15 && hpw_result_table(result, "unmatched")->rows == 1);
    hpw_result_free(result);
    FAILS(hpw_tag(model, ITEMS({"include", HPW_TABLE, &include}, {"exclude", HPW_TABLE, &include}),
                  "{\"count\": 5}", NULL, NULL, &error),
          HPW_ERROR_INPUT, "rs376678365");
}

static void predicts_in_regions(const hpw_model *model, const char *path, const hpw_context *context) {
    const hpw_item targets = {"targets", HPW_PATH, path};
    const char *early = "{\"region\": \"20:1-1300000\"}", *late = "{\"region\": \"20:1300001-\"}";
    hpw_result *found;
    OK(hpw_regions(model, ITEMS(targets, {"output", HPW_PATH, "regions.tsv"}), "{\"typed_sites\": 1000}",
                   context, NULL, &error));
    OK(hpw_seams(model, ITEMS(targets, {"output", HPW_PATH, "seams.tsv"}, {"output", HPW_MEMORY, NULL}), early,
                 context, &found, &error));
    const hpw_item seams[] = {{"seams", HPW_TABLE, hpw_result_table(found, "seams")}, {"seams", HPW_PATH, "seams.tsv"}};
    for (size_t form = 0; form < 2; form++) {
        FAILS(hpw_predict(model, ITEMS(targets, seams[form]), late, NULL, NULL, &error), HPW_ERROR_INPUT,
              "another seed");
    }
    OK(hpw_predict(model, ITEMS(targets, seams[0], {"output", HPW_PATH, "late.vcf"}), late, context, NULL, &error));
    hpw_result_free(found);
}

int main(int argc, char **argv) {
    const hpw_context context = {.struct_size = sizeof context, .seed = 7};
    hpw_model *fitted, *model;
    hpw_result *result;
    HOLDS(argc == 4);
    reads_males_as_haploid();
    OK(hpw_model_open(ITEMS({"panel", HPW_PATH, argv[1]}), NULL, &context, &fitted, &error));
    OK(hpw_model_save(fitted, ITEMS({"output", HPW_PATH, "panel.hwm"}), NULL, NULL, NULL, &error));
    hpw_model_free(fitted);
    OK(hpw_model_open(ITEMS({"panel", HPW_PATH, "panel.hwm"}), NULL, NULL, &model, &error));
    FAILS(hpw_tag(model, ITEMS({"output", HPW_PATH, "panel.hwm"}), "{\"count\": 1}", NULL, NULL, &error),
          HPW_ERROR_USAGE, "overwrite");

    OK(hpw_tag(model, ITEMS({"output", HPW_PATH, "tags.tsv"}, {"output", HPW_MEMORY, NULL}),
               "{\"count\": 10}", &context, &result, &error));
    hpw_result *scored;
    OK(hpw_evaluate(model,
                    ITEMS({"tags", HPW_PATH, "tags.tsv"}, {"tags", HPW_TABLE, hpw_result_table(result, "tags")}),
                    NULL, &context, &scored, &error));
    HOLDS(hpw_result_table(scored, "scores")->rows % 2 == 0);
    hpw_result_free(scored);
    hpw_result_free(result);
    OK(hpw_evaluate(model, ITEMS({"tags", HPW_PATH, "tags.tsv"}, {"report", HPW_PATH, "report.html"}),
                    "{\"fisher\": true}", &context, &scored, &error));
    OK(hpw_table_write(hpw_result_table(scored, "scores"), "scores.tsv", &error));
    hpw_result_free(scored);

    designs_under_constraints(model, &context);
    predicts_in_regions(model, argv[3], &context);

    const hpw_item targets = {"targets", HPW_PATH, argv[2]};
    OK(hpw_predict(model,
                   ITEMS(targets, {"output", HPW_PATH, "imputed.vcf"}, {"site_report", HPW_PATH, "sites.tsv"}),
                   "{\"gp\": true}", &context, NULL, &error));
    size_t rows = 0;
    const hpw_writer writer = {add_rows, &rows};
    OK(hpw_predict(model, ITEMS(targets, {"output", HPW_WRITER, &writer}), NULL, &context, NULL, &error));
    OK(hpw_predict(model, ITEMS(targets), NULL, &context, &result, &error));
    HOLDS(rows > 0 && rows == hpw_result_table(result, "sites")->rows);
    hpw_result_free(result);
    hpw_model_free(model);
    return EXIT_SUCCESS;
}
