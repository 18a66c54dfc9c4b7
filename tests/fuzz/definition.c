/* A definition is read, or refused with a reason; and one that is read gives outputs for a case. */
#include "suites/ops/definition_file.h"
#include "suites/plan/case_data.h"
#include "suites/plan/sizes.h"

#include "tests/fuzz/fuzz.h"

static void evaluate(const operation *op) {
    error err = {""};
    planned_case planned = {.c = case_of(op)};
    if (case_set(&planned.c, "shape", op->dimensions[2] ? "2x32x32" : "2x32", &err) &&
        accepted(case_complete(&planned.c, &err), &err) && case_work(&planned.c) < 0x1p16) {
        case_data data;
        case_data_open(&data, &planned, 0);
        require(case_data_load(&data, (tile_id){.area = data.area}, true, &err));
        case_data_close(&data);
    }
    case_free(&planned.c);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    error err = {""};
    yaml_file file;
    if (!accepted(yaml_file_open(&file, as_file("", 0, data, size), &err), &err))
        return 0;
    const operation *op = definition_read(&file);
    if (!accepted(op != NULL, &err))
        return 0;
    if (accepted(definition_check(op, &err), &err))
        evaluate(op);
    definition_free(op);
    return 0;
}
