/* A plugin with a simple genotype caller: three bands of contrast, moved by EM for each marker.
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags hapweave) caller_plugin.c -lm -o libbands.so
 *     hapweave call --plugin libbands.so --caller bands --intensities intensities.tsv.gz
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <hapweave_plugin.h>

typedef struct {
    double sd;
} settings;

typedef struct {
    const settings *own;
    const hpw_signals *block;
    const hpw_posteriors *out;
} work;

static hpw_status learn(const void *method, const hpw_host *host, const hpw_signals *training,
                        const uint8_t *state, size_t size, hpw_learned *out) {
    settings chosen = {0};
    (void)method;
    if (training->saved != NULL) {
        if (size != sizeof chosen) return host->fail(host, HPW_ERROR_INPUT, "the state is damaged");
        memcpy(&chosen, state, size);
    } else {
        host->numbers(host, "bands_sd", &chosen.sd, 1);
    }
    if (!(chosen.sd > 0)) return host->fail(host, HPW_ERROR_USAGE, "bands_sd must be above 0");
    hpw_status status = host->write(host, &chosen, sizeof chosen);
    if (status != HPW_OK) return status;
    if ((out->trained = malloc(sizeof chosen)) == NULL)
        return host->fail(host, HPW_ERROR_OUT_OF_MEMORY, "no memory for the caller");
    memcpy(out->trained, &chosen, sizeof chosen);
    out->min_confidence = 0.9F;
    return HPW_OK;
}

static double contrast(double a, double b) { return a + b > 0 ? sinh(2 * (b - a) / (a + b)) / sinh(2) : 0; }

static void posterior(const hpw_cluster *clusters, double x, double *p) {
    double total = 0;
    for (int k = 0; k < 3; k++) {
        double d = x - clusters[k].mean[0], variance = clusters[k].covariance[0];
        p[k] = 1e-300 + (clusters[k].weight > 0 ? clusters[k].weight * exp(-d * d / (2 * variance)) : 0);
        total += p[k];
    }
    for (int k = 0; k < 3; k++) p[k] /= total;
}

static hpw_status call_marker(void *data, size_t marker) {
    const work *job = data;
    const size_t count = job->block->sample_count, first = marker * count;
    const float *a = job->block->a + first, *b = job->block->b + first;
    const float variance = (float)(job->own->sd * job->own->sd);
    hpw_clusters *fit = &job->out->clusters[marker];
    double p[3];
    if (job->block->saved != NULL) {
        *fit = job->block->saved[marker];
    } else {
        for (int k = 0; k < 3; k++)
            fit->diploid[k] = (hpw_cluster){{0.7f * (float)(k - 1), 1}, {variance, 0, 0.04f}, 1.0f / 3};
        for (int round = 0; round < 10; round++) {
            double n[3] = {1, 1, 1}, sum[3] = {-0.7, 0, 0.7};
            for (size_t s = 0; s < count; s++) {
                if (isnan(a[s])) continue;
                const double x = contrast(a[s], b[s]);
                posterior(fit->diploid, x, p);
                for (int k = 0; k < 3; k++) n[k] += p[k], sum[k] += p[k] * x;
            }
            for (int k = 0; k < 3; k++) {
                fit->diploid[k].mean[0] = (float)(sum[k] / n[k]);
                fit->diploid[k].weight = (float)(n[k] / (n[0] + n[1] + n[2]));
            }
        }
        fit->haploid[0] = fit->diploid[0];
        fit->haploid[2] = fit->diploid[2];
    }
    for (size_t s = 0; s < count; s++) {
        if (isnan(a[s])) continue;
        posterior(fit->diploid, contrast(a[s], b[s]), p);
        for (int k = 0; k < 3; k++) job->out->probabilities[3 * (first + s) + k] = (float)p[k];
        job->out->confidence[first + s] = (float)fmax(p[0], fmax(p[1], p[2]));
    }
    return HPW_OK;
}

static hpw_status call(const void *trained, const hpw_host *host, const hpw_signals *block,
                       const hpw_posteriors *out) {
    work job = {trained, block, out};
    return host->parallel_for(host, block->marker_count, call_marker, &job);
}

static const hpw_parameter parameters[] = {{"bands_sd", "0.12", "The spread of a cluster in contrast."}};
static const hpw_plugin about = {sizeof about, HPW_PLUGIN_ABI_VERSION, "bands", "1.0.0"};
static const hpw_caller table = {sizeof table, {"bands", "three bands of contrast", 1, parameters, 1, NULL},
                                 HPW_AXES_CONTRAST, learn, call, free};

const void *hpw_plugin_query(const char *name, uint32_t revision, size_t index) {
    if (index > 0) return NULL;
    if (strcmp(name, HPW_INTERFACE_PLUGIN) == 0) return &about;
    return revision == HPW_INTERFACE_REVISION && !strcmp(name, HPW_INTERFACE_CALLER) ? &table : NULL;
}
