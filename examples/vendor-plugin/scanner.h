/* The host's side: loading a module, and made-up arrays in the host's own buffers. */
#ifndef SCANNER_H
#define SCANNER_H

#include <stdio.h>
#include <stdlib.h>

#include "array_module.h"

typedef void any_function(void);

#if defined(_WIN32)
#include <windows.h>
static void *open_library(const char *path) { return LoadLibraryA(path); }
static any_function *find(void *library, const char *name) {
    return (any_function *)GetProcAddress((HMODULE)library, name);
}
#else
#include <dlfcn.h>
static void *open_library(const char *path) { return dlopen(path, RTLD_NOW); }
static any_function *find(void *library, const char *name) {
    union {
        void *object;
        any_function *function;
    } symbol = {dlsym(library, name)};
    return symbol.function;
}
#endif

typedef struct {
    module_open_fn *open;
    module_call_fn *call;
    module_clusters_fn *clusters;
    module_message_fn *message;
    module_close_fn *close;
} module;

/* Whether the file is a module. It stays loaded for the life of the process. */
static int load_module(const char *path, module *loaded) {
    void *library = open_library(path);
    if (library == NULL) {
        return 0;
    }
    loaded->open = (module_open_fn *)find(library, "module_open");
    loaded->call = (module_call_fn *)find(library, "module_call");
    loaded->clusters = (module_clusters_fn *)find(library, "module_clusters");
    loaded->message = (module_message_fn *)find(library, "module_message");
    loaded->close = (module_close_fn *)find(library, "module_close");
    return loaded->open && loaded->call && loaded->clusters && loaded->message && loaded->close;
}

typedef struct {
    module_batch batch;
    size_t first_sample, right;
    int cancels, shows_progress;
    char (*names)[24];
    const char **name_of;
    float *a, *b;
} scan;

/* A number from 0 to 1 that depends on the arguments alone. */
static float noise(size_t marker, size_t sample, uint32_t draw) {
    uint32_t bits = (uint32_t)marker * 2654435761U + (uint32_t)sample * 40503U + draw * 2246822519U;
    bits = (bits ^ bits >> 15) * 2246822519U;
    bits = (bits ^ bits >> 13) * 3266489917U;
    return (float)(bits >> 8) / 16777216;
}

static int true_copies(size_t marker, size_t sample) {
    float frequency = 0.1F + 0.8F * noise(marker, 0, 0);
    return (noise(marker, sample, 1) < frequency) + (noise(marker, sample, 2) < frequency);
}

static int read_signals(void *host, size_t first, size_t count, const float **a, const float **b) {
    const scan *own = host;
    *a = own->a + first * own->batch.sample_count;
    *b = own->b + first * own->batch.sample_count;
    return first + count > own->batch.marker_count;
}

static int take_calls(void *host, size_t first, size_t count, const int8_t *genotypes,
                      const float *confidence) {
    scan *own = host;
    size_t samples = own->batch.sample_count;
    for (size_t cell = 0; cell < count * samples; cell++) {
        int truth = true_copies(first + cell / samples, own->first_sample + cell % samples);
        own->right += genotypes[cell] == truth && confidence[cell] > 0.5F;
    }
    return 0;
}

static int show_progress(void *host, size_t done) {
    const scan *own = host;
    if (own->shows_progress) {
        fprintf(stderr, "%3zu%%\r", 100 * done / own->batch.marker_count);
    }
    return own->cancels && 2 * done >= own->batch.marker_count;
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (memory == NULL) {
        abort();
    }
    return memory;
}

static scan *scan_arrays(size_t markers, size_t first_sample, size_t samples) {
    scan *own = allocate(1, sizeof *own);
    own->names = allocate(markers, sizeof *own->names);
    own->name_of = allocate(markers, sizeof *own->name_of);
    own->a = allocate(markers * samples, sizeof *own->a);
    own->b = allocate(markers * samples, sizeof *own->b);
    own->first_sample = first_sample;
    own->batch = (module_batch){markers, samples, markers / 4, own->name_of, own, read_signals, take_calls, show_progress};
    for (size_t marker = 0; marker < markers; marker++) {
        snprintf(own->names[marker], sizeof *own->names, "m%zu", marker + 1);
        own->name_of[marker] = own->names[marker];
        for (size_t column = 0; column < samples; column++) {
            size_t sample = first_sample + column, cell = marker * samples + column;
            int copies = true_copies(marker, sample);
            own->a[cell] = (float)(200 + 2000 * (2 - copies)) * (0.85F + 0.3F * noise(marker, sample, 3));
            own->b[cell] = (float)(200 + 2000 * copies) * (0.85F + 0.3F * noise(marker, sample, 4));
        }
    }
    return own;
}

static void free_scan(scan *own) {
    free(own->names);
    free(own->name_of);
    free(own->a);
    free(own->b);
    free(own);
}

#endif
