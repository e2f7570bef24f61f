#include "tuner/check/notes.h"

void family_print_notes(const family *family, FILE *out) {
    for (size_t i = 0; i < family->parameter_count; i++) {
        if (family->unused_parameters >> i & 1) {
            fprintf(out,
                    "warning: %s reaches no kernel and no launch, so it is not searched; if it is a constant of the "
                    "source, list it under \"macros\"\n",
                    family->parameters[i].name);
        }
    }
    for (const source *source = family->sources; source; source = source->next) {
        if (source->compiler == COMPILER_NVCC) {
            fprintf(out, "note: nvcc builds %s\n", source->path);
        }
    }
}
