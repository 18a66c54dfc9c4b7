/* The criteria by which other suites accept a kernel, applied on normal data at an aligned shape.
 */
#ifndef TESTS_DETECTION_USUAL_H
#define TESTS_DETECTION_USUAL_H

#include "suites/device/device.h"
#include "tests/detection/faults.h"

enum { BY_SQNR, BY_COSINE, BY_CLOSENESS, BY_EQUALITY, CRITERIA };

typedef enum usual_outcome { MISSED, CAUGHT, NOT_APPLICABLE } usual_outcome;

/* The mended kernel's outputs are the reference. */
bool apply_usual_criteria(const real_fault *fault, kernel_pair kernels, const device *d,
                          usual_outcome outcomes[CRITERIA], error *err);

#endif
