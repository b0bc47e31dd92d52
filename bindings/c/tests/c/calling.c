/* Calls simulated arrays whole, in blocks, and from clusters that were saved to memory and to a file. */
#include "expect.h"

enum { MARKERS = 300, SAMPLES = 40 };

static hpw_matrix channels[2];
static int8_t by_blocks[MARKERS][SAMPLES];
static size_t rows_taken;

static int read_block(void *user_data, size_t first, size_t count, hpw_matrix *block) {
    for (int channel = 0; channel < 2; channel++) {
        block[channel] = channels[channel];
        block[channel].data = &CELL(float, &channels[channel], first, 0);
        block[channel].rows = count;
    }
    return user_data != NULL;
}

static int take_block(void *user_data, const hpw_result *block) {
    const hpw_matrix *genotypes = hpw_result_matrix(block, "genotypes");
    for (size_t row = 0; row < genotypes->rows; row++, rows_taken++) {
        for (size_t sample = 0; sample < SAMPLES; sample++) {
            by_blocks[rows_taken][sample] = CELL(int8_t, genotypes, row, sample);
        }
    }
    return user_data != NULL;
}

static double agreement(const hpw_result *one, const hpw_result *other) {
    const hpw_matrix *a = hpw_result_matrix(one, "genotypes"), *b = hpw_result_matrix(other, "genotypes");
    int same = 0;
    for (int cell = 0; cell < MARKERS * SAMPLES; cell++) {
        same += CELL(int8_t, a, cell / SAMPLES, cell % SAMPLES) == CELL(int8_t, b, cell / SAMPLES, cell % SAMPLES);
    }
    return (double)same / (MARKERS * SAMPLES);
}

int main(void) {
    hpw_result *arrays, *whole, *again, *from_file;
    OK(hpw_simulate_intensities(NULL, "{\"markers\": 300, \"samples\": 40, \"x_markers\": 0.1}", NULL,
                                &arrays, &error));
    channels[0] = *hpw_result_matrix(arrays, "a");
    channels[1] = *hpw_result_matrix(arrays, "b");
    const hpw_intensities in_memory = {.struct_size = sizeof in_memory, .channels = channels};
    const hpw_item intensities = {"intensities", HPW_INTENSITIES, &in_memory};
    const hpw_item markers = {"markers", HPW_TABLE, hpw_result_table(arrays, "markers")};
    const hpw_item samples = {"samples", HPW_TABLE, hpw_result_table(arrays, "samples")};
    OK(hpw_call(ITEMS(intensities, markers, samples, {"save_clusters", HPW_MEMORY, NULL},
                      {"save_clusters", HPW_PATH, "clusters.hwc"}, {"cluster_report", HPW_MEMORY, NULL}),
                NULL, NULL, &whole, &error));
    HOLDS(agreement(whole, arrays) > 0.98 && hpw_result_table(whole, "cluster_report")->rows > MARKERS);
    HOLDS(hpw_result_table(whole, "sample_report")->rows == SAMPLES);
    float total = 0;
    const char *const probabilities[] = {"p_aa", "p_ab", "p_bb"};
    for (int genotype = 0; genotype < 3; genotype++) {
        total += CELL(float, hpw_result_matrix(whole, probabilities[genotype]), 5, 7);
    }
    HOLDS(total > 0.999 && total < 1.001);

    hpw_intensities streamed = {.struct_size = sizeof streamed, .read = read_block,
                                .marker_count = MARKERS, .sample_count = SAMPLES};
    hpw_writer writer = {take_block, NULL};
    const hpw_item *blocks =
        ITEMS({"intensities", HPW_INTENSITIES, &streamed}, markers, samples, {"output", HPW_WRITER, &writer});
    OK(hpw_call(blocks, "{\"block_markers\": 70}", NULL, NULL, &error));
    HOLDS(rows_taken == MARKERS);
    HOLDS(memcmp(by_blocks, hpw_result_matrix(whole, "genotypes")->data, sizeof by_blocks) == 0);
    rows_taken = 0;
    writer.user_data = &writer;
    FAILS(hpw_call(blocks, NULL, NULL, NULL, &error), HPW_ERROR_IO, "write callback");
    streamed.user_data = &streamed;
    FAILS(hpw_call(blocks, NULL, NULL, NULL, &error), HPW_ERROR_IO, "read callback");

    OK(hpw_call(ITEMS(intensities, markers, samples, {"clusters", HPW_BYTES, hpw_result_bytes(whole, "clusters")}),
                NULL, NULL, &again, &error));
    OK(hpw_call(ITEMS(intensities, markers, samples, {"clusters", HPW_PATH, "clusters.hwc"},
                      {"output", HPW_PATH, "calls.vcf.gz"}, {"output", HPW_MEMORY, NULL}),
                NULL, NULL, &from_file, &error));
    HOLDS(agreement(again, arrays) > 0.98 && agreement(again, from_file) == 1);
    hpw_result_free(from_file);
    hpw_result_free(again);

    OK(hpw_call(ITEMS(intensities, markers, samples, {"known", HPW_MATRIX, hpw_result_matrix(arrays, "genotypes")}),
                NULL, NULL, &again, &error));
    HOLDS(agreement(again, arrays) >= agreement(whole, arrays));
    hpw_result_free(again);
    FAILS(hpw_call(ITEMS(intensities, {"markers", HPW_TABLE, samples.value}), NULL, NULL, NULL, &error),
          HPW_ERROR_USAGE, "40 rows");
    OK(hpw_call(ITEMS(intensities, {"save_clusters", HPW_MEMORY, NULL}), NULL, NULL, &again, &error));
    const hpw_item *unnamed = ITEMS(intensities, {"clusters", HPW_BYTES, hpw_result_bytes(again, "clusters")});
    OK(hpw_call(unnamed, NULL, NULL, NULL, &error));
    channels[0].rows = channels[1].rows = 2;
    FAILS(hpw_call(unnamed, NULL, NULL, NULL, &error), HPW_ERROR_INPUT, "name the markers");
    hpw_matrix fewer = *hpw_result_matrix(again, "genotypes");
    fewer.rows--;
    FAILS(hpw_concordance(ITEMS({"calls", HPW_MATRIX, &fewer}, {"truth", HPW_MATRIX, hpw_result_matrix(arrays, "genotypes")}),
                          NULL, NULL, NULL, &error),
          HPW_ERROR_USAGE, "shapes");
    hpw_result_free(again);

    const int32_t falling[] = {9, 5};
    const char *const strands[] = {"+", "reverse"};
    FAILS(hpw_call(ITEMS(intensities, {"markers", HPW_TABLE, &TABLE(2, {"pos", HPW_INT32, falling})},
                         {"output", HPW_PATH, "sorted.vcf"}, {"output", HPW_MEMORY, NULL}),
                   NULL, NULL, NULL, &error),
          HPW_ERROR_USAGE, "by position");
    FAILS(hpw_call(ITEMS(intensities, {"markers", HPW_TABLE, &TABLE(2, {"strand", HPW_TEXT, strands})}),
                   NULL, NULL, NULL, &error),
          HPW_ERROR_INPUT, "reverse");
    FAILS(hpw_call(ITEMS(intensities, {"output", HPW_WRITER, &writer}, {"output", HPW_WRITER, &writer}),
                   NULL, NULL, NULL, &error),
          HPW_ERROR_USAGE, "repeated");
    channels[1].columns--;
    FAILS(hpw_call(ITEMS(intensities), NULL, NULL, NULL, &error), HPW_ERROR_USAGE, "shape");
    hpw_result_free(whole);
    hpw_result_free(arrays);
    return EXIT_SUCCESS;
}
