/* Four 16-bit words of $readmemh text. */
#include "golden/hex.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FILE *stream = allocated(fopen(as_file("", 0, data, size), "rb"));
    mxc_tensor plane = plane_new(MXC_BF16, 2, 2);
    error err = {""};
    accepted(hex_read(stream, &plane, &err), &err);
    plane_free(&plane);
    fclose(stream);
    return 0;
}
