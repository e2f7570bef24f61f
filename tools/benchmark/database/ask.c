/* ask FILE FAMILY SHAPE: what an application does at its start. It opens a database or an export, and asks once. */
#include <stdbool.h>
#include <stdio.h>

#include "api/c/tuner.h"

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: ask FILE FAMILY SHAPE\n", stderr);
        return 2;
    }

    tuner_results *results = NULL;
    tuner_error failure;
    char *answer = NULL;
    bool ok = tuner_open(argv[1], &results, &failure) == TUNER_OK &&
              tuner_lookup(results, argv[2], argv[3], "gpu=Placeholder", &answer, &failure) == TUNER_OK;
    fprintf(ok ? stdout : stderr, "%s\n", ok ? answer : failure.message);
    tuner_free(answer);
    tuner_close(results);
    return ok ? 0 : 1;
}
