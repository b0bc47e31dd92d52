/* A plugin with the one mistake that a macro chooses. */
#include <math.h>
#include <string.h>

#include "hapweave_plugin.h"

#ifndef NAME
#define NAME "wrong"
#endif
#ifndef ABI_VERSION
#define ABI_VERSION HPW_PLUGIN_ABI_VERSION
#endif
#ifndef REVISION
#define REVISION HPW_INTERFACE_REVISION
#endif
#ifndef TABLE_SIZE
#define TABLE_SIZE sizeof(hpw_evolutionary_model)
#endif
#ifndef LIKELIHOOD
#define LIKELIHOOD 1
#endif
#ifndef STATUS
#define STATUS HPW_OK
#endif

static hpw_status no_values(const void *method, const hpw_host *host) {
    (void)method, (void)host;
    return STATUS;
}

static hpw_status likelihoods(const void *method, const hpw_host *host, const double *values,
                              size_t value_count, const hpw_codon *codons, size_t codon_count,
                              double *out) {
    (void)method, (void)host, (void)values, (void)value_count, (void)codons;
    for (size_t change = 0; change < HPW_CHANGES_PER_CODON * codon_count; change++) {
        out[change] = LIKELIHOOD;
    }
    return HPW_OK;
}

static const hpw_plugin about = {sizeof about, ABI_VERSION, "mistaken", "1"};

/* As from a later release, with a function that this host does not know. */
static const struct {
    hpw_evolutionary_model known;
    const void *later;
} model = {{TABLE_SIZE, {NAME, "", 1, NULL, 0, NULL}, no_values, likelihoods, NULL}, &about};

const void *hpw_plugin_query(const char *name, uint32_t revision, size_t index) {
    if (strcmp(name, HPW_INTERFACE_PLUGIN) == 0) {
        return &about;
    }
    int is_ours = revision == REVISION && strcmp(name, HPW_INTERFACE_EVOLUTIONARY_MODEL) == 0;
    return index == 0 && is_ours ? &model : NULL;
}
