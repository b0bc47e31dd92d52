/* Runs two modules at once in one process, then cycles through load, call and free.
 *
 * Usage: modules MODULE MODULE
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <malloc.h>
#include <pthread.h>

#include "../../../../examples/vendor-plugin/scanner.h"

enum { CYCLES = 1000, MARKERS = 64, SAMPLES = 24 };

/* One batch, then one sample from its clusters. Gives NULL if the calls are right. */
static void *cycle(void *argument) {
    const module *loaded = argument;
    scan *batch = scan_arrays(MARKERS, 0, SAMPLES), *one = scan_arrays(MARKERS, SAMPLES, 1);
    module_session *session = loaded->open(NULL, 0);
    size_t size;
    int status = loaded->call(session, &batch->batch);
    const void *clusters = loaded->clusters(session, &size);
    module_session *later = loaded->open(clusters, size);
    status += loaded->call(later, &one->batch);
    int is_right = batch->right > 0.95 * MARKERS * SAMPLES && one->right > 0.9 * MARKERS;
    loaded->close(later);
    loaded->close(session);
    free_scan(one);
    free_scan(batch);
    return status == MODULE_DONE && is_right ? NULL : argument;
}

static size_t entries(const char *path) {
    size_t count = 0;
    DIR *folder = opendir(path);
    while (readdir(folder) != NULL) {
        count++;
    }
    closedir(folder);
    return count;
}

static size_t bytes_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

int main(int argc, char **argv) {
    module modules[2];
    pthread_t threads[2];
    void *failed[2];
    if (argc != 3 || !load_module(argv[1], &modules[0]) || !load_module(argv[2], &modules[1]) ||
        modules[0].call == modules[1].call) {
        return 2;
    }
    for (int own = 0; own < 2; own++) {
        pthread_create(&threads[own], NULL, cycle, &modules[own]);
    }
    for (int own = 0; own < 2; own++) {
        pthread_join(threads[own], &failed[own]);
    }

    /* The least in the second and in the last quarter, since the thread pool frees its queues in batches. */
    size_t least[4] = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX}, files = entries("/proc/self/fd");
    for (int round = 0; round < CYCLES && !failed[0] && !failed[1]; round++) {
        failed[0] = cycle(&modules[round % 2]);
        size_t *own = &least[4 * round / CYCLES], bytes = bytes_in_use();
        *own = bytes < *own ? bytes : *own;
    }
    printf("bytes %zu %zu\nfiles %zu %zu\n", least[1], least[3], files, entries("/proc/self/fd"));
    return failed[0] || failed[1];
}
