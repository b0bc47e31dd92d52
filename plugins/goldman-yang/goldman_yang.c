/* A hapweave plugin: the codon model of Goldman and Yang (1994).
 *
 * The rate of a single-base change to codon j is
 *
 *     pi[j] * (kappa if it is a transition) * exp(-d / V)
 *
 * where d is Grantham's (1974) distance between the two amino acids, and V is how much of that distance
 * the protein tolerates. The model's values are kappa, V and the 64 pi, from AAA to TTT.
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags hapweave) goldman_yang.c -lm -o libgoldman_yang.so
 */
#include <math.h>
#include <string.h>

#include "hapweave_plugin.h"

enum { KAPPA, VARIABILITY, FREQUENCIES, CODONS = 64, VALUES = FREQUENCIES + CODONS };

/* Grantham's composition, polarity and volume of each amino acid. */
static const char AMINO_ACIDS[] = "ARNDCQEGHILKMFPSTWYV";
static const double PROPERTIES[][3] = {
    {0, 8.1, 31},     {0.65, 10.5, 124}, {1.33, 11.6, 56}, {1.38, 13.0, 54}, {2.75, 5.5, 55},
    {0.89, 10.5, 85}, {0.92, 12.3, 83},  {0.74, 9.0, 3},   {0.58, 10.4, 96}, {0, 5.2, 111},
    {0, 4.9, 111},    {0.33, 11.3, 119}, {0, 5.7, 105},    {0, 5.2, 132},    {0.39, 8.0, 32.5},
    {1.42, 9.2, 32},  {0.71, 8.6, 61},   {0.13, 5.4, 170}, {0.20, 6.2, 136}, {0, 5.9, 84},
};

/* The scale makes the mean distance 100. */
static double grantham(const double *from, const double *to) {
    static const double WEIGHTS[3] = {1.833, 0.1018, 0.000399};
    double sum = 0;
    for (int property = 0; property < 3; property++) {
        double difference = from[property] - to[property];
        sum += WEIGHTS[property] * difference * difference;
    }
    return 50.723 * sqrt(sum);
}

typedef struct {
    /* The frequency of the new codon; 0 for a stop. */
    double frequency;
    double is_transition, distance;
} change_terms;

static change_terms terms_of(const double *values, const hpw_codon *codon, int change) {
    const char *from = strchr(AMINO_ACIDS, codon->amino_acid);
    const char *to = strchr(AMINO_ACIDS, codon->changed_amino_acids[change]);
    int bases[3] = {codon->bases[0], codon->bases[1], codon->bases[2]};
    int old_base = bases[change / 3], new_base = change % 3 + (change % 3 >= old_base);
    change_terms terms = {0, (old_base ^ new_base) == 2, 0};
    bases[change / 3] = new_base;
    if (from != NULL && to != NULL) {
        terms.frequency = values[FREQUENCIES + 16 * bases[0] + 4 * bases[1] + bases[2]];
        terms.distance = grantham(PROPERTIES[from - AMINO_ACIDS], PROPERTIES[to - AMINO_ACIDS]);
    }
    return terms;
}

static double rate(change_terms terms, double kappa, double variability) {
    return terms.frequency * (terms.is_transition ? kappa : 1) * exp(-terms.distance / variability);
}

static int are_valid(const double *values, size_t count) {
    int valid = count == VALUES && values[KAPPA] > 0 && values[VARIABILITY] > 0;
    for (size_t index = 0; valid && index < count; index++) {
        valid = isfinite(values[index]) && values[index] >= 0;
    }
    return valid;
}

static hpw_status initial_values(const void *method, const hpw_host *host) {
    double values[VALUES] = {0}, given[CODONS] = {0};
    size_t count = host->numbers(host, "gy_frequencies", given, CODONS);
    (void)method;
    for (int codon = 0; codon < CODONS; codon++) {
        /* Four numbers serve all three positions, and twelve are four for each. */
        const double *second = given + (count == 12 ? 4 : 0), *third = given + (count == 12 ? 8 : 0);
        double of_bases = given[codon / 16] * second[codon / 4 % 4] * third[codon % 4];
        values[FREQUENCIES + codon] = count == CODONS ? given[codon] : of_bases;
    }
    if ((count != 4 && count != 12 && count != CODONS) ||
        host->numbers(host, "gy_kappa", &values[KAPPA], 1) != 1 ||
        host->numbers(host, "gy_variability", &values[VARIABILITY], 1) != 1 ||
        !are_valid(values, VALUES)) {
        return host->fail(host, HPW_ERROR_USAGE,
                          "gy_kappa and gy_variability must be above 0, and gy_frequencies must be "
                          "4, 12 or 64 numbers of at least 0");
    }
    return host->write(host, values, sizeof values);
}

static hpw_status damaged(const hpw_host *host) {
    return host->fail(host, HPW_ERROR_INPUT, "the saved values are damaged; fit the model again");
}

static hpw_status likelihoods(const void *method, const hpw_host *host, const double *values,
                              size_t value_count, const hpw_codon *codons, size_t codon_count,
                              double *out) {
    (void)method;
    if (!are_valid(values, value_count)) {
        return damaged(host);
    }
    for (size_t index = 0; index < HPW_CHANGES_PER_CODON * codon_count; index++) {
        change_terms terms = terms_of(values, &codons[index / HPW_CHANGES_PER_CODON],
                                      (int)(index % HPW_CHANGES_PER_CODON));
        out[index] = rate(terms, values[KAPPA], values[VARIABILITY]);
    }
    return HPW_OK;
}

/* The model is log-linear in these two features, with the weights ln(kappa) and 100 / V. */
typedef struct {
    double weight, mean[2], square[2][2];
} moments;

static void add(moments *sum, change_terms terms, double weight) {
    double feature[2] = {terms.is_transition, -terms.distance / 100};
    sum->weight += weight;
    for (int row = 0; row < 2; row++) {
        sum->mean[row] += weight * feature[row];
        for (int column = 0; column < 2; column++) {
            sum->square[row][column] += weight * feature[row] * feature[column];
        }
    }
}

/* One step of Newton's method on the likelihood of which changes were seen. A normal prior about the
 * starting weights is worth about `pseudocount` observations. Returns the length of the step. */
static double improve(double *weights, const double *start, const double *values,
                      const hpw_evidence *evidence) {
    moments seen = {0}, due = {0};
    double slope[2], curve[2][2], prior = evidence->pseudocount / 4;
    for (size_t index = 0; index < HPW_CHANGES_PER_CODON * evidence->codon_count; index++) {
        change_terms terms = terms_of(values, &evidence->codons[index / HPW_CHANGES_PER_CODON],
                                      (int)(index % HPW_CHANGES_PER_CODON));
        double expected = evidence->exposure[index] * rate(terms, exp(weights[0]), 100 / weights[1]);
        add(&seen, terms, expected > 0 ? evidence->observed[index] : 0);
        add(&due, terms, expected);
    }
    if (seen.weight <= 0) {
        return 0;
    }
    for (int row = 0; row < 2; row++) {
        double mean = due.mean[row] / due.weight;
        slope[row] = seen.mean[row] - seen.weight * mean - prior * (weights[row] - start[row]);
        for (int column = 0; column < 2; column++) {
            double covariance = (due.square[row][column] - mean * due.mean[column]) / due.weight;
            curve[row][column] = seen.weight * covariance + (row == column ? prior : 0);
        }
    }
    double determinant = curve[0][0] * curve[1][1] - curve[0][1] * curve[1][0];
    double step[2] = {(curve[1][1] * slope[0] - curve[0][1] * slope[1]) / determinant,
                      (curve[0][0] * slope[1] - curve[1][0] * slope[0]) / determinant};
    /* V stays positive, however little the distance matters; kappa is then fitted alone. */
    if (weights[1] + step[1] < 1e-3) {
        step[1] = 1e-3 - weights[1];
        step[0] = (slope[0] - curve[0][1] * step[1]) / curve[0][0];
    }
    double length = hypot(step[0], step[1]), shortened = fmin(1, 1 / length);
    weights[0] += shortened * step[0];
    weights[1] += shortened * step[1];
    return length;
}

/* Fits kappa and V. The frequencies stay as they were given. */
static hpw_status fit(const void *method, const hpw_host *host, const double *values,
                      size_t value_count, const hpw_evidence *evidence) {
    (void)method;
    if (!are_valid(values, value_count)) {
        return damaged(host);
    }
    double start[2] = {log(values[KAPPA]), 100 / values[VARIABILITY]};
    double weights[2] = {start[0], start[1]}, fitted[VALUES];
    for (int round = 0; round < 100 && improve(weights, start, values, evidence) > 1e-6; round++) {
    }
    memcpy(fitted, values, sizeof fitted);
    fitted[KAPPA] = exp(weights[0]);
    fitted[VARIABILITY] = 100 / weights[1];
    return host->write(host, fitted, sizeof fitted);
}

/* Kappa and V are fitted to the 1000 Genomes Project's exome variants on human chromosome 22. */
static const hpw_parameter PARAMETERS[] = {
    {"gy_kappa", "6.6", "The ratio of a transition's rate to a transversion's."},
    {"gy_variability", "430", "The Grantham distance at which a change is e times rarer."},
    {"gy_frequencies", "[0.25, 0.25, 0.25, 0.25]",
     "The frequencies of A, C, G and T, of those at each codon position, or of the 64 codons."},
};

static const hpw_evolutionary_model MODEL = {
    .struct_size = sizeof MODEL,
    .method = {.name = "goldman-yang",
               .summary = "codon frequencies, transitions and Grantham distance (Goldman and Yang 1994)",
               .revision = 1,
               .parameters = PARAMETERS,
               .parameter_count = sizeof PARAMETERS / sizeof *PARAMETERS},
    .values = initial_values,
    .likelihoods = likelihoods,
    .fit = fit,
};

static const hpw_plugin PLUGIN = {sizeof PLUGIN, HPW_PLUGIN_ABI_VERSION, "goldman-yang", "0.1.0"};

const void *hpw_plugin_query(const char *name, uint32_t revision, size_t index) {
    if (index == 0 && strcmp(name, HPW_INTERFACE_PLUGIN) == 0) {
        return &PLUGIN;
    }
    int is_ours = revision == HPW_INTERFACE_REVISION &&
                  strcmp(name, HPW_INTERFACE_EVOLUTIONARY_MODEL) == 0;
    return index == 0 && is_ours ? &MODEL : NULL;
}
