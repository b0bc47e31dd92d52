/* Checks of a call's status and message, which end the program when they fail. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hapweave.h"

static hpw_error *error;

static void expect(int line, hpw_status status, hpw_status wanted, const char *words) {
    if (status != wanted || (error == NULL) != (wanted == HPW_OK) ||
        strstr(hpw_error_message(error), words) == NULL) {
        fprintf(stderr, "line %d: status %d: %s\n", line, status, hpw_error_message(error));
        exit(EXIT_FAILURE);
    }
    hpw_error_free(error);
    error = NULL;
}

#define OK(call) expect(__LINE__, call, HPW_OK, "")
#define FAILS(call, status, words) expect(__LINE__, call, status, words)
#define NULL_REFUSED(call) FAILS(call, HPW_ERROR_USAGE, "NULL")
#define HOLDS(condition) expect(__LINE__, (condition) ? HPW_OK : -1, HPW_OK, "")

#define ITEMS(...) ((const hpw_item[]){__VA_ARGS__, {NULL, 0, NULL}})
#define TABLE(rows, ...)                                                                     \
    ((hpw_table){rows, sizeof((hpw_column[]){__VA_ARGS__}) / sizeof(hpw_column),             \
                 (hpw_column[]){__VA_ARGS__}})
#define CELL(type, matrix, row, column)                                                      \
    ((const type *)(matrix)->data)[(ptrdiff_t)(row) * (matrix)->row_stride +                 \
                                   (ptrdiff_t)(column) * (matrix)->column_stride]
