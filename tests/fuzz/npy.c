/* The input is a file without its magic string, which keeps the fuzzer out of the HDF5 library. */
#include "tests/fuzz/tensors.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char magic[] = "\x93NUMPY";
    read_every_tensor(as_file(magic, strlen(magic), data, size));
    return 0;
}
