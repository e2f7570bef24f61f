/* A NumPy file, as a buffer of each type. */
#include "kernels/plan/npy.h"

#include <stdlib.h>

#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    text file = {.data = target_string(data, size), .length = size};
    for (int type = 0; type < ELEMENT_TYPE_COUNT && npy_recognise(&file); type++) {
        error err = {0};
        size_t offset = 0;
        require(!accepted(npy_find_elements(&file, (element_type)type, &offset, &err), err) || offset <= size);
    }
    free(file.data);
    return 0;
}
