/* Runs one job of everything.py through the C API, and prints its seconds. See driver.rs for the usage. */

#include <hapweave.h>
#include <stdio.h>
#include <string.h>
#include <stdlib.h>
#include <time.h>

#define MOST_ITEMS 16

static const struct {
    const char *name;
    hpw_status (*plain)(const hpw_item *, const char *, const hpw_context *, hpw_result **, hpw_error **);
    hpw_status (*on_model)(const hpw_model *, const hpw_item *, const char *, const hpw_context *,
                           hpw_result **, hpw_error **);
} JOBS[] = {
    {"fit", NULL, hpw_model_save},
    {"compare", NULL, hpw_compare},
    {"likelihood", NULL, hpw_likelihood},
    {"sample", NULL, hpw_sample},
    {"tag", NULL, hpw_tag},
    {"evaluate", NULL, hpw_evaluate},
    {"predict", NULL, hpw_predict},
    {"regions", NULL, hpw_regions},
    {"seams", NULL, hpw_seams},
    {"call", hpw_call, NULL},
    {"multifilter", hpw_multifilter, NULL},
    {"concordance", hpw_concordance, NULL},
    {"power", hpw_power, NULL},
    {"simulate-intensities", hpw_simulate_intensities, NULL},
    {"score", hpw_score, NULL},
};

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv) {
    const double start = now();
    if (argc < 3 || argc > MOST_ITEMS) return 2;
    hpw_item of_model[MOST_ITEMS] = {0}, of_job[MOST_ITEMS] = {0}, *ends[] = {of_job, of_model};
    char members[900] = "", params[1000];
    for (int index = 3; index < argc; index++) {
        char *name = argv[index], *sign = strchr(name, '=');
        if (!sign) return 2;
        *sign = '\0';
        if (sign[-1] == ':') {
            const size_t used = strlen(members);
            sign[-1] = '\0';
            snprintf(members + used, sizeof members - used, "%s\"%s\":%s", used ? "," : "", name, sign + 1);
        } else {
            const int is_of_model = strcmp(name, "panel") == 0 || strcmp(name, "map") == 0;
            *ends[is_of_model]++ = (hpw_item){name, HPW_PATH, sign + 1};
        }
    }
    snprintf(params, sizeof params, "{%s}", members);

    const hpw_context context = {.struct_size = sizeof context, .threads = (size_t)atoi(argv[1])};
    const int fits = strcmp(argv[2], "fit") == 0;
    hpw_model *model = NULL;
    hpw_result *result = NULL;
    hpw_error *error = NULL;
    for (size_t index = 0; index < sizeof JOBS / sizeof *JOBS; index++) {
        if (strcmp(JOBS[index].name, argv[2]) != 0) continue;
        if (JOBS[index].plain) {
            JOBS[index].plain(of_job, params, &context, &result, &error);
        } else if (hpw_model_open(of_model, fits ? params : NULL, &context, &model, &error) == HPW_OK) {
            JOBS[index].on_model(model, of_job, fits ? NULL : params, &context, &result, &error);
        }
    }
    if (!result) return fprintf(stderr, "%s: %s\n", argv[2], hpw_error_message(error)), 1;
    hpw_result_free(result);
    hpw_model_free(model);
    printf("%f\n", now() - start);
    return 0;
}
