/* Calls simulated arrays whole, in blocks and from saved clusters, and passes wrong arguments.
 *
 * Usage: calling, in an empty folder
 */
#include <stdio.h>

#include "expect.h"

enum { MARKERS = 300, SAMPLES = 40 };

static hpw_matrix signals[2], whole;
static double transposed[2][SAMPLES][MARKERS];
static size_t rows_seen;

static float at(hpw_matrix matrix, size_t row, size_t column) {
    return ((const float *)matrix.data)[row * matrix.row_stride + column * matrix.column_stride];
}

static int read_block(void *fail, size_t first, size_t count, hpw_matrix *channels) {
    for (int channel = 0; channel < 2; channel++) {
        hpw_matrix block = {&transposed[channel][0][first], HPW_DOUBLE, count, SAMPLES, 1, MARKERS};
        channels[channel] = block;
    }
    return fail ? 7 : 0;
}

static int compare_block(void *fail, const hpw_result *block) {
    hpw_matrix confidence;
    OK(hpw_result_matrix(block, "confidence", &confidence, &error));
    HOLDS(confidence.rows <= 64);
    for (size_t row = 0; row < confidence.rows; row++, rows_seen++)
        for (size_t sample = 0; sample < SAMPLES; sample++)
            HOLDS(at(confidence, row, sample) == at(whole, rows_seen, sample));
    return fail ? 8 : 0;
}

static void mostly_right(const hpw_result *result, hpw_matrix truth) {
    hpw_matrix calls;
    size_t right = 0;
    OK(hpw_result_matrix(result, "genotypes", &calls, &error));
    for (size_t row = 0; row < MARKERS; row++)
        for (size_t sample = 0; sample < calls.columns; sample++)
            right += at(calls, row, sample) == at(truth, row, sample);
    HOLDS(calls.rows == MARKERS && right > 0.99 * MARKERS * calls.columns);
}

int main(void) {
    hpw_result *simulated, *called, *other;
    hpw_matrix truth;
    const hpw_table *table;
    hpw_column column;
    OK(hpw_simulate_intensities("{\"markers\": 300, \"samples\": 40}", NULL, &simulated, &error));
    OK(hpw_result_matrix(simulated, "genotypes", &truth, &error));
    for (int channel = 0; channel < 2; channel++) {
        OK(hpw_result_matrix(simulated, channel ? "b" : "a", &signals[channel], &error));
        for (size_t row = 0; row < MARKERS; row++)
            for (size_t sample = 0; sample < SAMPLES; sample++)
                transposed[channel][sample][row] = at(signals[channel], row, sample);
    }

    const char *const plot[] = {"snp3"};
    hpw_intensities arrays = {.struct_size = sizeof arrays, .marker_count = MARKERS,
                              .sample_count = SAMPLES, .channels = signals};
    hpw_call_io saving = {.struct_size = sizeof saving, .save_clusters = "clusters.hwc",
                          .plot = plot, .plot_count = 1};
    OK(hpw_call(&arrays, &saving, NULL, NULL, &called, &error));
    mostly_right(called, truth);
    OK(hpw_result_matrix(called, "confidence", &whole, &error));
    OK(hpw_result_table(called, "markers", &table, &error));
    OK(hpw_table_column(table, "hwe_p", &column, &error));
    HOLDS(column.rows == MARKERS && remove("snp3.svg") == 0);

    hpw_intensities blocks = arrays;
    hpw_call_io streaming = {.struct_size = sizeof streaming, .write = compare_block};
    blocks.read = read_block;
    FAILS(hpw_call(&blocks, NULL, NULL, NULL, &other, &error), HPW_ERROR_USAGE, "one of");
    blocks.channels = NULL;
    OK(hpw_call(&blocks, &streaming, "{\"block_markers\": 64}", NULL, &other, &error));
    HOLDS(rows_seen == MARKERS);
    hpw_result_free(other);
    rows_seen = 0;
    streaming.user_data = &rows_seen;
    streaming.output = "failed.vcf";
    FAILS(hpw_call(&blocks, &streaming, "{\"block_markers\": 64}", NULL, &other, &error),
          HPW_ERROR_IO, "write callback returned 8");
    HOLDS(other == NULL && remove("failed.vcf") != 0);
    blocks.user_data = &rows_seen;
    FAILS(hpw_call(&blocks, NULL, NULL, NULL, &other, &error), HPW_ERROR_IO, "returned 7");

    arrays.known = &truth;
    OK(hpw_call(&arrays, NULL, "{\"caller\": \"m3\"}", NULL, &other, &error));
    mostly_right(other, truth);
    hpw_result_free(other);

    hpw_call_io applying = {.struct_size = sizeof applying, .clusters = "clusters.hwc"};
    arrays.known = NULL;
    arrays.sample_count = 1;
    FAILS(hpw_call(&arrays, &applying, NULL, NULL, &other, &error), HPW_ERROR_USAGE, "shape");
    signals[0].columns = signals[1].columns = 1;
    OK(hpw_call(&arrays, &applying, NULL, NULL, &other, &error));
    mostly_right(other, truth);
    hpw_result_free(other);

    arrays.channel_count = 5;
    FAILS(hpw_call(&arrays, NULL, NULL, NULL, &other, &error), HPW_ERROR_USAGE, "2 or 4");
    FAILS(hpw_call(NULL, NULL, NULL, NULL, &other, &error), HPW_ERROR_USAGE, "intensities");
    NULL_REFUSED(hpw_call(&arrays, NULL, NULL, NULL, NULL, &error));
    hpw_result_free(called);
    hpw_result_free(simulated);
    return EXIT_SUCCESS;
}
