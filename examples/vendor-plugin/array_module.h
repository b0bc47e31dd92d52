/* What some array software asks of a calling module. The host knows nothing of hapweave.
 *
 * A session belongs to one thread at a time. Callbacks run on the thread that calls the module.
 */
#ifndef ARRAY_MODULE_H
#define ARRAY_MODULE_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32)
#define MODULE_EXPORT __declspec(dllexport)
#else
#define MODULE_EXPORT __attribute__((visibility("default")))
#endif

enum { MODULE_DONE, MODULE_CANCELLED, MODULE_FAILED };

typedef struct module_session module_session;

/* Arrays in the host's memory. Every buffer has a row a marker and a column a sample. */
typedef struct {
    size_t marker_count, sample_count;
    /* The markers that are written at a time; 0 leaves it to the module. */
    size_t block_markers;
    const char *const *marker_names;
    void *host;
    /* Points to the two channels of some markers, until it is next called. Nonzero fails the call. */
    int (*read)(void *host, size_t first, size_t count, const float **a, const float **b);
    /* Takes the copies of B, or -1, and the confidence of the next markers. Nonzero fails the call. */
    int (*write)(void *host, size_t first, size_t count, const int8_t *genotypes,
                 const float *confidence);
    /* Hears how many markers are called. Nonzero cancels the call. */
    int (*progress)(void *host, size_t done);
} module_batch;

/* Starts a session, which applies saved `clusters` if `size` is not 0. NULL if there is no memory. */
typedef module_session *module_open_fn(const void *clusters, size_t size);
/* Calls a batch. A session without clusters learns them from its first batch, and keeps them. */
typedef int module_call_fn(module_session *session, const module_batch *batch);
/* The session's clusters, to save; valid until it is closed. */
typedef const void *module_clusters_fn(const module_session *session, size_t *size);
/* Why the last call failed, or else its last warning; valid until the next call. */
typedef const char *module_message_fn(const module_session *session);
typedef void module_close_fn(module_session *session);

#endif
