/* A convention's file is read, or refused with a reason; and one that is read can cast. */
#include "reference/define/quantizer.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    convention_id id = CONVENTION_DEFAULT;
    error err = {""};
    if (!accepted(convention_from_file(as_file("", 0, data, size), &id, &err), &err))
        return 0;
    const uint32_t amax = 0x40490FDB;
    const quantizer casts[] = {mx_quantizer(MXC_E2M1, RULE_RCEIL, id),
                               nvfp4_quantizer(&amax, 1, id), fp8_quantizer(MXC_E4M3, true, id)};
    for (const quantizer *q = casts; q < casts + 3; q++)
        quantizer_element(q, amax, quantizer_factor(q, quantizer_scale(q, amax), &amax));
    return 0;
}
