/* A calling module with its own static copy of hapweave. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <hapweave.h>

#include "array_module.h"

MODULE_EXPORT module_open_fn module_open;
MODULE_EXPORT module_call_fn module_call;
MODULE_EXPORT module_clusters_fn module_clusters;
MODULE_EXPORT module_message_fn module_message;
MODULE_EXPORT module_close_fn module_close;

struct module_session {
    void *clusters;
    size_t cluster_bytes;
    char message[512];
};

typedef struct {
    module_session *session;
    const module_batch *batch;
    size_t done;
    int cancelled;
} running_call;

static int keep_clusters(module_session *session, const void *clusters, size_t size) {
    session->clusters = malloc(size);
    if (session->clusters == NULL) {
        return 0;
    }
    memcpy(session->clusters, clusters, size);
    session->cluster_bytes = size;
    return 1;
}

static void keep_message(void *user_data, const char *message) {
    module_session *session = ((running_call *)user_data)->session;
    snprintf(session->message, sizeof session->message, "%s", message);
}

static int read_block(void *user_data, size_t first, size_t count, hpw_matrix *channels) {
    const module_batch *batch = ((running_call *)user_data)->batch;
    const float *a = NULL, *b = NULL;
    int failed = batch->read(batch->host, first, count, &a, &b);
    channels[0] = (hpw_matrix){a, HPW_FLOAT, count, batch->sample_count, 0, 0};
    channels[1] = (hpw_matrix){b, HPW_FLOAT, count, batch->sample_count, 0, 0};
    return failed;
}

static int is_cancelled(void *user_data) {
    running_call *call = user_data;
    call->cancelled = call->cancelled || call->batch->progress(call->batch->host, call->done);
    return call->cancelled;
}

/* hapweave.h promises that in these two matrices the values are adjacent, row after row. */
static int write_block(void *user_data, const hpw_result *block) {
    running_call *call = user_data;
    const hpw_matrix *genotypes = hpw_result_matrix(block, "genotypes");
    int failed = call->batch->write(call->batch->host, call->done, genotypes->rows, genotypes->data,
                                    hpw_result_matrix(block, "confidence")->data);
    call->done += genotypes->rows;
    return failed || is_cancelled(call);
}

module_session *module_open(const void *clusters, size_t size) {
    module_session *session = calloc(1, sizeof *session);
    if (session != NULL && size > 0 && !keep_clusters(session, clusters, size)) {
        free(session);
        return NULL;
    }
    return session;
}

int module_call(module_session *session, const module_batch *batch) {
    running_call call = {session, batch, 0, 0};
    const hpw_context context = {.struct_size = sizeof context, .user_data = &call,
                                 .warning = keep_message, .cancelled = is_cancelled};
    const hpw_intensities intensities = {.struct_size = sizeof intensities, .read = read_block,
                                         .user_data = &call, .marker_count = batch->marker_count,
                                         .sample_count = batch->sample_count};
    const hpw_column names = {"snp", HPW_TEXT, batch->marker_names};
    const hpw_table markers = {batch->marker_count, 1, &names};
    const hpw_writer writer = {write_block, &call};
    const hpw_bytes saved = {session->clusters, session->cluster_bytes};
    const hpw_item learn = {"save_clusters", HPW_MEMORY, NULL}, apply = {"clusters", HPW_BYTES, &saved};
    const hpw_item items[] = {{"intensities", HPW_INTENSITIES, &intensities},
                              {"markers", HPW_TABLE, &markers},
                              {"output", HPW_WRITER, &writer},
                              saved.size > 0 ? apply : learn,
                              {NULL, 0, NULL}};

    char params[64];
    snprintf(params, sizeof params, "{\"baf_lrr\": false, \"block_markers\": %zu}", batch->block_markers);

    hpw_result *result;
    hpw_error *error;
    keep_message(&call, "");
    hpw_status status = hpw_call(items, params, &context, &result, &error);
    const hpw_bytes *learned = hpw_result_bytes(result, "clusters");
    if (status != HPW_OK) {
        keep_message(&call, call.cancelled ? "cancelled" : hpw_error_message(error));
    } else if (learned != NULL && !keep_clusters(session, learned->data, learned->size)) {
        keep_message(&call, "there is no memory for the clusters");
        status = HPW_ERROR_OUT_OF_MEMORY;
    }
    hpw_error_free(error);
    hpw_result_free(result);
    return status == HPW_OK ? MODULE_DONE : call.cancelled ? MODULE_CANCELLED : MODULE_FAILED;
}

const void *module_clusters(const module_session *session, size_t *size) {
    *size = session->cluster_bytes;
    return session->clusters;
}

const char *module_message(const module_session *session) { return session->message; }

void module_close(module_session *session) {
    if (session != NULL) {
        free(session->clusters);
    }
    free(session);
}
