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
    hpw_result_free(read);
    return EXIT_SUCCESS;
}
