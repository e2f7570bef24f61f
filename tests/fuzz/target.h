/* What the fuzz targets share. Each is one entry point, which libFuzzer or replay_test.c calls with any bytes. */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include <stdint.h>

#include "base/text.h"

/* Aborts on a finding. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : target_fail(#condition, __FILE__, __LINE__))
_Noreturn void target_fail(const char *what, const char *file, int line);

/* For a call that takes `&err`, and that no input may make fail. */
#define require_ok(call, err) ((call) ? (void)0 : target_fail((err).message, __FILE__, __LINE__))

/* Gives `ok` back. A refusal must have a message, and must blame the input, not the machine. `err` is then cleared. */
#define accepted(ok, err) target_accepted((ok) != 0, &(err), __FILE__, __LINE__)
static inline bool target_accepted(bool ok, error *err, const char *file, int line) {
    if (!ok && (err->code == ERROR_NONE || err->code == ERROR_SYSTEM || !err->message[0])) {
        target_fail(err->message[0] ? err->message : "refused with no message", file, line);
    }
    *err = (error){0};
    return ok;
}

/* The bytes with a NUL after them, in a block of just that size, so that reading past it is caught. Free it. */
char *target_string(const uint8_t *data, size_t size);

#endif
