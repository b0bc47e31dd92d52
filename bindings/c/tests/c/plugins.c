/* Loads plugins, and outlives their faults.
 *
 * Usage: plugins TEST_PLUGIN GOLDMAN_YANG PANEL
 */
#include "expect.h"

static int after_a_while(void *calls) { return ++*(int *)calls > 5; }

int main(int argc, char **argv) {
    const char *const paths[] = {argv[1], argv[2], argv[1]}, *const absent[] = {"absent.so"};
    hpw_plugins *plugins;
    HOLDS(argc == 4);
    FAILS(hpw_plugins_load(absent, 1, &plugins, &error), HPW_ERROR_PLUGIN, "plugin absent.so");
    FAILS(hpw_plugins_load(paths, 3, &plugins, &error), HPW_ERROR_PLUGIN, "already a method named");
    OK(hpw_plugins_load(paths, 2, &plugins, &error));
    hpw_context context = {.struct_size = sizeof context, .plugins = plugins};

    hpw_model *model, *other;
    hpw_result *saved, *checks;
    const hpw_item *panel = ITEMS({"panel", HPW_PATH, argv[3]});
    FAILS(hpw_model_fit(panel, "{\"model\": \"loaded-daly\"}", NULL, &model, &error), HPW_ERROR_USAGE, "unknown");
    OK(hpw_model_fit(panel, "{\"model\": \"loaded-daly\"}", &context, &model, &error));
    OK(hpw_model_save(model, NULL, NULL, NULL, &saved, &error));
    const hpw_item *bytes = ITEMS({"panel", HPW_BYTES, hpw_result_bytes(saved, "model")});
    FAILS(hpw_model_open(bytes, NULL, NULL, &other, &error), HPW_ERROR_PLUGIN, "which is not loaded");
    OK(hpw_model_fit(bytes, NULL, &context, &other, &error));
    hpw_result_free(saved);
    hpw_model_free(other);

    FAILS(hpw_compare(model, NULL, "{\"models\": \"loaded-daly\", \"fault\": \"panic-in-task\"}", &context,
                      NULL, &error),
          HPW_ERROR_PLUGIN, "panicked on purpose");
    int calls = 0;
    hpw_context cancelling = {.struct_size = sizeof context, .user_data = &calls, .cancelled = after_a_while,
                              .plugins = plugins};
    FAILS(hpw_compare(model, NULL, "{\"models\": \"loaded-daly\", \"fault\": \"hang\"}", &cancelling, NULL,
                      &error),
          HPW_ERROR_CANCELLED, "cancelled");

    hpw_plugins_free(plugins);
    OK(hpw_sample(model, NULL, NULL, NULL, NULL, &error));
    hpw_model_free(model);

    OK(hpw_plugin_check(argv[2], NULL, NULL, NULL, &checks, &error));
    const hpw_table *table = hpw_result_table(checks, "checks");
    const char *const *results = hpw_table_column(table, "result", HPW_TEXT);
    for (size_t row = 0; row < table->rows; row++) {
        HOLDS(strcmp(results[row], "pass") == 0);
    }
    HOLDS(table->rows > 5);
    hpw_result_free(checks);
    return EXIT_SUCCESS;
}
