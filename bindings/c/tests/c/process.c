/* What a host does around the library: threads, fork, cancellation, and running out of memory.
 *
 * Usage: process PANEL TYPED
 */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

enum { THREADS = 8 };

static const char *typed;
static hpw_model *model;

/* The sum of all dosages, or -1 after a failure. */
static void *predict(void *total) {
    const hpw_context context = {.struct_size = sizeof context, .threads = 3};
    hpw_result *result;
    *(double *)total = -1;
    if (hpw_predict(model, ITEMS({"targets", HPW_PATH, typed}), NULL, &context, &result, NULL) == HPW_OK) {
        const hpw_matrix *dosages = hpw_result_matrix(result, "haplotype_dosages");
        *(double *)total = 0;
        for (size_t cell = 0; cell < dosages->rows * dosages->columns; cell++) {
            *(double *)total += CELL(float, dosages, cell / dosages->columns, cell % dosages->columns);
        }
    }
    hpw_result_free(result);
    return NULL;
}

/* The model is not fitted yet, so the threads also race to fit it. */
static double shares_one_model(void) {
    pthread_t threads[THREADS];
    double totals[THREADS], alone;
    for (int thread = 0; thread < THREADS; thread++) {
        HOLDS(pthread_create(&threads[thread], NULL, predict, &totals[thread]) == 0);
    }
    for (int thread = 0; thread < THREADS; thread++) {
        HOLDS(pthread_join(threads[thread], NULL) == 0);
    }
    predict(&alone);
    for (int thread = 0; thread < THREADS; thread++) {
        HOLDS(alone > 0 && totals[thread] == alone);
    }
    return alone;
}

static void works_in_a_forked_child(double expected) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        double total;
        predict(&total);
        _exit(total != expected);
    }
    HOLDS(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0);
}

typedef struct {
    pthread_t caller;
    int heard, elsewhere;
} listener;

static void hear(void *user_data, const char *stage, uint64_t done, uint64_t total) {
    listener *own = user_data;
    own->heard += stage != NULL && (total == 0 || done <= total);
    own->elsewhere += !pthread_equal(pthread_self(), own->caller);
}

static int in_mid_run(void *user_data) { return ((listener *)user_data)->heard > 2; }

static void cancels_in_mid_run(void) {
    listener own = {pthread_self(), 0, 0};
    const hpw_context context = {.struct_size = sizeof context, .threads = 4, .user_data = &own,
                                 .progress = hear, .cancelled = in_mid_run};
    FAILS(hpw_evaluate(model, ITEMS({"report", HPW_PATH, "cancelled.html"}),
                       "{\"count\": 100, \"splits\": 100}", &context, NULL, &error),
          HPW_ERROR_CANCELLED, "cancelled");
    HOLDS(own.elsewhere == 0 && access("cancelled.html", F_OK) != 0);
}

static int never_read(void *user_data, size_t first, size_t count, hpw_matrix *channels) {
    (void)user_data, (void)first, (void)count, (void)channels;
    return 1;
}

static void survives_inputs_beyond_its_memory(void) {
    const struct rlimit limit = {(rlim_t)3 << 30, (rlim_t)3 << 30};
    const hpw_intensities huge = {.struct_size = sizeof huge, .read = never_read,
                                  .marker_count = 100000000, .sample_count = 1000};
    HOLDS(setrlimit(RLIMIT_AS, &limit) == 0);
    FAILS(hpw_simulate_intensities(NULL, "{\"markers\": 100000, \"samples\": 100000}", NULL, NULL, &error),
          HPW_ERROR_OUT_OF_MEMORY, "memory");
    FAILS(hpw_call(ITEMS({"intensities", HPW_INTENSITIES, &huge}), NULL, NULL, NULL, &error),
          HPW_ERROR_OUT_OF_MEMORY, "memory");
}

int main(int argc, char **argv) {
    HOLDS(argc == 3);
    typed = argv[2];
    OK(hpw_model_open(ITEMS({"panel", HPW_PATH, argv[1]}), "{\"model\": \"hmm2\"}", NULL, &model, &error));
    double expected = shares_one_model(), after;
    works_in_a_forked_child(expected);
    cancels_in_mid_run();
    survives_inputs_beyond_its_memory();
    predict(&after);
    HOLDS(after == expected);
    hpw_model_free(model);
    return EXIT_SUCCESS;
}
