/* The header's length is put in front: that of the first line, or else the input's first bytes. */
#include "tests/fuzz/tensors.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *line_end = memchr(data, '\n', size);
    const uint64_t length = line_end ? (uint64_t)(line_end + 1 - data) : 0;
    read_every_tensor(as_file(&length, line_end ? sizeof length : 0, data, size));
    return 0;
}
