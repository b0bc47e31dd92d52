/* A stand-in for array software: it loads a module, cancels one run half-way, calls a batch, and then calls one
 * later sample from the saved clusters.
 *
 * Usage: host MODULE
 */
#include "scanner.h"

enum { MARKERS = 1000, SAMPLES = 48 };

static int call(const module *loaded, module_session *session, scan *arrays, const char *what) {
    const module_batch *batch = &arrays->batch;
    arrays->shows_progress = 1;
    int status = session == NULL ? MODULE_FAILED : loaded->call(session, batch);
    if (status == MODULE_DONE) {
        printf("%s: %zu of %zu calls are right\n", what, arrays->right,
               batch->marker_count * batch->sample_count);
    } else {
        printf("%s: %s\n", what, session == NULL ? "no memory" : loaded->message(session));
    }
    free_scan(arrays);
    return status;
}

int main(int argc, char **argv) {
    module loaded;
    if (argc != 2 || !load_module(argv[1], &loaded)) {
        fprintf(stderr, "usage: host MODULE, with the path of a module\n");
        return 2;
    }
    module_session *session = loaded.open(NULL, 0);
    scan *unwanted = scan_arrays(MARKERS, 0, SAMPLES);
    unwanted->cancels = 1;
    int worked = call(&loaded, session, unwanted, "first try") == MODULE_CANCELLED &&
                 call(&loaded, session, scan_arrays(MARKERS, 0, SAMPLES), "batch") == MODULE_DONE;
    if (worked) {
        /* A real host keeps these bytes in its project file. */
        size_t size;
        const void *clusters = loaded.clusters(session, &size);
        module_session *later = loaded.open(clusters, size), *damaged = loaded.open(clusters, size / 2);
        worked = call(&loaded, later, scan_arrays(MARKERS, SAMPLES, 1), "later sample") == MODULE_DONE &&
                 call(&loaded, damaged, scan_arrays(MARKERS, SAMPLES, 1), "half a file") == MODULE_FAILED;
        loaded.close(later);
        loaded.close(damaged);
    }
    loaded.close(session);
    return worked ? EXIT_SUCCESS : EXIT_FAILURE;
}
