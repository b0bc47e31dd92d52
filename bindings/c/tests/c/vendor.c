/* Reads a vendor's report, which it writes itself, as intensities and as genotypes. */
#include "expect.h"

#define MARKERS 30
#define SAMPLES 12

static FILE *create(const char *name, const char *start) {
    FILE *file = fopen(name, "w");
    HOLDS(file != NULL);
    fputs(start, file);
    return file;
}

int main(void) {
    FILE *report = create("report.txt", "[Header]\n[Data]\nSNP Name,Sample ID,Allele1 - AB,Allele2 - AB,X,Y\n");
    FILE *manifest = create("manifest.csv", "Name,SNP,Chr,MapInfo,RefStrand\n");
    for (int marker = 0; marker < MARKERS; marker++) {
        fprintf(manifest, "m%d,[T/C],1,%d,-\n", marker, marker + 1);
        for (int sample = 0; sample < SAMPLES; sample++) {
            const int copies = (marker + sample) % 3;
            fprintf(report, "m%d,s%d,%c,%c,%d,%d\n", marker, sample, "AAB"[copies], "ABB"[copies],
                    1050 - 500 * copies + sample, 50 + 500 * copies + marker);
        }
    }
    fclose(report);
    fclose(manifest);
    fclose(create("genome.fa", ">1\nGGGGGGGGGGGGGGGGGGGGGGGGGGGGGG\n"));
    fclose(create("broken.gtc", "text"));
    const hpw_item described = {"manifest", HPW_PATH, "manifest.csv"}, genome = {"reference", HPW_PATH, "genome.fa"};
    const hpw_item *items = ITEMS({"intensities", HPW_PATH, "report.txt"}, {"intensities", HPW_PATH, "broken.gtc"},
                                  described, genome, {"save_intensities", HPW_PATH, "read.tsv"});
    hpw_result *called, *read;
    FAILS(hpw_call(items, NULL, NULL, &called, &error), HPW_ERROR_INPUT, "broken.gtc");
    OK(hpw_call(items, "{\"skip_unreadable\": true}", NULL, &called, &error));
    HOLDS(remove("read.tsv") == 0);
    OK(hpw_read_genotypes(ITEMS({"genotypes", HPW_PATH, "report.txt"}, described, genome), NULL, NULL, &read, &error));
    const hpw_matrix *alleles = hpw_result_matrix(read, "haplotypes");
    for (int marker = 0; marker < MARKERS; marker++) {
        for (int sample = 0; sample < SAMPLES; sample++) {
            const int copies = (marker + sample) % 3;
            const float baf = CELL(float, hpw_result_matrix(called, "baf"), marker, sample) - 0.5f * (float)copies;
            const float lrr = CELL(float, hpw_result_matrix(called, "lrr"), marker, sample);
            HOLDS(CELL(int8_t, hpw_result_matrix(called, "genotypes"), marker, sample) == copies);
            HOLDS(baf * baf < 0.01f && lrr * lrr < 0.01f);
            /* On the forward strand allele B is G, which is REF. */
            HOLDS(CELL(int8_t, alleles, marker, 2 * sample) + CELL(int8_t, alleles, marker, 2 * sample + 1) == 2 - copies);
        }
    }
    hpw_result_free(called);

    /* Tables in memory are matched by name, and laid over the manifest. */
    const char *const snps[] = {"m7", "other", "m2"}, *const names[] = {"s9", "s4"}, *const sexes[] = {"M", "F"};
    const int32_t places[] = {700, 1, 200};
    const hpw_item in_file = {"intensities", HPW_PATH, "report.txt"};
    OK(hpw_call(ITEMS(in_file, described,
                      {"markers", HPW_TABLE, &TABLE(3, {"snp", HPW_TEXT, snps}, {"pos", HPW_INT32, places})},
                      {"samples", HPW_TABLE, &TABLE(2, {"sample", HPW_TEXT, names}, {"sex", HPW_TEXT, sexes})},
                      {"mask", HPW_TABLE, &TABLE(1, {"snp", HPW_TEXT, snps}, {"sample", HPW_TEXT, names})}),
                NULL, NULL, &called, &error));
    const hpw_table *markers = hpw_result_table(called, "marker_report");
    const int64_t *positions = hpw_table_column(markers, "pos", HPW_INT64);
    const char *const *bases = hpw_table_column(markers, "allele_a", HPW_TEXT);
    const char *const *given = hpw_table_column(hpw_result_table(called, "sample_report"), "given_sex", HPW_TEXT);
    HOLDS(positions[7] == 700 && positions[2] == 200 && positions[3] == 4 && *bases[7] == 'T');
    HOLDS(*given[9] == 'M' && *given[4] == 'F' && *given[0] == 'U');
    HOLDS(CELL(int8_t, hpw_result_matrix(called, "genotypes"), 7, 9) == -1);
    FAILS(hpw_call(ITEMS(in_file, {"samples", HPW_TABLE, &TABLE(3, {"sample", HPW_TEXT, snps})}), NULL, NULL, NULL, &error),
          HPW_ERROR_INPUT, "names agree");
    hpw_result_free(called);
    hpw_result_free(read);
    return EXIT_SUCCESS;
}
