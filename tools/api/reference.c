/* Reference values in the caller's memory. */
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util.h"
#include "reference/define/format.h"
#include "suites/ops/catalogue.h"
#include "suites/plan/case_data.h"
#include "tools/api/entry.h"

typedef struct described_case {
    mxc_case shown; /* first, so that the caller's pointer leads here */
    tensor_file *inputs;
    plan plan;
    const planned_case *planned;
} described_case;

static import_type type_of_bits(int bytes) {
    if (bytes == 1)
        return IMPORT_BYTES;
    if (bytes == 2)
        return IMPORT_BITS16;
    return bytes == 4 ? IMPORT_BITS32 : IMPORT_OTHER;
}

static import_type type_of_format(mxc_format format) {
    switch (format) {
    case MXC_F32:
        return IMPORT_F32;
    case MXC_BF16:
        return IMPORT_BF16;
    case MXC_F16:
        return IMPORT_F16;
    default:
        return type_of_bits(mxc_unit_bytes(format));
    }
}

static bool describe_type(imported_tensor *tensor, const mxc_array *array, error *err) {
    if (array->type == MXC_DOUBLES) {
        tensor->type = IMPORT_F64;
        snprintf(tensor->type_name, sizeof tensor->type_name, "f64");
        return true;
    }
    if (array->type == MXC_INTEGERS) {
        tensor->type = type_of_bits(array->item_bytes);
        tensor->not_float = true;
        snprintf(tensor->type_name, sizeof tensor->type_name, "%d-byte integer", array->item_bytes);
        return true;
    }
    if (array->type != MXC_OF_FORMAT || (unsigned)array->format >= MXC_FORMAT_COUNT)
        return FAIL(err, "it has no such type or format");
    tensor->not_float = format_is_integer(array->format);
    tensor->type = type_of_format(array->format);
    tensor->byte_format = tensor->type == IMPORT_BYTES ? array->format : MXC_F32;
    snprintf(tensor->type_name, sizeof tensor->type_name, "%s", format_of(array->format)->name);
    return true;
}

static bool add_input(tensor_file *file, const mxc_array *array, error *err) {
    if (array->rank < 0 || array->rank > MXC_MAX_RANK)
        return FAIL(err, "its rank is over the limit of %d", MXC_MAX_RANK);
    imported_tensor tensor = {.rank = array->rank, .memory = array->data};
    for (int i = 0; i < array->rank; i++)
        tensor.extent[i] = array->shape[i];
    return describe_type(&tensor, array, err) && tensor_file_add(file, array->name, &tensor, err);
}

typedef struct description {
    described_case *made;
    const char *text;
    const mxc_array *inputs;
    int input_count;
} description;

static bool check_has_shape(const char *text, error *err) {
    test_case c = {0};
    const bool parsed = case_parse(&c, text, err);
    const bool has_shape = parsed && case_is_set(&c, "shape");
    case_free(&c);
    if (!parsed)
        return FAIL_IN(err, "%s", text);
    return has_shape || FAIL(err, "reference needs inputs, or a case with a shape");
}

static bool plan_case(const description *asked, error *err) {
    described_case *made = asked->made;
    if (asked->input_count > 0)
        made->inputs = tensor_file_in_memory("the inputs");
    else if (!check_has_shape(asked->text, err))
        return false;
    for (int i = 0; i < asked->input_count; i++)
        if (!add_input(made->inputs, &asked->inputs[i], err))
            return FAIL_IN(err, "%s", asked->inputs[i].name);
    const char *text = asked->text;
    const selection chosen = {.level = NO_LEVEL, .cases = {&text, 1}, .tensors = made->inputs};
    return plan_make(&made->plan, &chosen, err);
}

static bool choose_only_case(described_case *made, const char *text, error *err) {
    const plan *p = &made->plan;
    int count = 0;
    for (const planned_case *each = p->cases; each != END_OF(p->cases, p->count); each++)
        if (!each->declined) {
            made->planned = each;
            count++;
        }
    if (count == 0)
        return FAIL(err, "%s: %s", p->cases->tensor_name, p->cases->declined);
    if (count > 1)
        return FAIL(err, "these inputs make %d cases of %s, not one", count, text);
    if (case_is_sweep(&made->planned->c))
        return FAIL(err, "%s is an exhaustive sweep, which is too large to store", text);
    return true;
}

static mxc_array array_for(const tensor_spec *spec) {
    mxc_array array = {.name = spec->name,
                       .role = golden_folder(spec),
                       .format = spec->format,
                       .item_bytes = mxc_unit_bytes(spec->format)};
    array.rank = spec_shape(spec, array.shape);
    return array;
}

static int describe(void *context, error *err) {
    const description *asked = context;
    described_case *made = asked->made;
    if (!plan_case(asked, err) || !choose_only_case(made, asked->text, err))
        return EXIT_UNCHECKED;
    const test_case *c = &made->planned->c;
    const tensor_list tensors = stored_tensors(c);
    made->shown = (mxc_case){c->op->name, c->text, tensors.count,
                             xcalloc((size_t)tensors.count, sizeof(mxc_array))};
    for (int i = 0; i < tensors.count; i++)
        made->shown.arrays[i] = array_for(&tensors.spec[i]);
    return EXIT_PASSED;
}

mxc_case *mxc_describe(const char *case_text, const mxc_array *inputs, int input_count,
                       mxc_error *why) {
    description asked = {xcalloc(1, sizeof *asked.made), case_text, inputs, input_count};
    error err = {""};
    const int status = in_library(describe, &asked, &err);
    hand_over_error(why, &err);
    if (status == EXIT_PASSED)
        return &asked.made->shown;
    mxc_case_free(&asked.made->shown);
    return NULL;
}

void mxc_case_free(mxc_case *described) {
    described_case *made = (described_case *)described;
    if (!made)
        return;
    library_lock();
    plan_free(&made->plan);
    tensor_file_close(made->inputs);
    library_unlock();
    free(made->shown.arrays);
    free(made);
}

/* Copies a tile's dense matrix to its window of the whole tensor. */
static bool copy_window(void *arrays, const tile *part, int tensor, error *err) {
    (void)err;
    char *whole = ((mxc_array *)arrays)[tensor].data;
    const mxc_tensor *matrix = &part->matrix[tensor];
    const region window = part->tensors.spec[tensor].window;
    const int64_t whole_cols = part->whole->spec[tensor].window.cols;
    const int64_t word = mxc_unit_bytes(matrix->format);
    for (int64_t row = 0; whole && window.cols > 0 && row < window.rows; row++)
        memcpy(whole + ((window.row + row) * whole_cols + window.col) * word,
               (const char *)matrix->data + row * window.cols * word, (size_t)(window.cols * word));
    return true;
}

typedef struct computation {
    const described_case *of;
    uint64_t seed;
} computation;

static int compute(void *context, error *err) {
    const computation *job = context;
    mxc_array *arrays = job->of->shown.arrays;
    if (job->seed > INT64_MAX) {
        error_set(err, "the seed is a whole number from 0, below 2^63");
        return EXIT_UNCHECKED;
    }
    case_data data;
    case_data_open(&data, job->of->planned, job->seed);
    case_data_add_bounds(&data);
    /* What no tile covers is zero, as in a golden file. */
    for (int i = 0; i < data.tensors.count; i++) {
        const tensor_spec *spec = &data.tensors.spec[i];
        if (arrays[i].data)
            memset(arrays[i].data, 0,
                   (size_t)(spec->window.rows * spec->window.cols * mxc_unit_bytes(spec->format)));
    }
    const bool loaded = case_data_copy_out(&data, copy_window, arrays, false, err);
    case_data_close(&data);
    return loaded ? EXIT_PASSED : EXIT_UNCHECKED;
}

bool mxc_reference(const mxc_case *described, uint64_t seed, mxc_error *why) {
    error err = {""};
    const int status =
        in_library(compute, &(computation){(const described_case *)described, seed}, &err);
    hand_over_error(why, &err);
    return status == EXIT_PASSED;
}

/* Planning a golden file's cases checks each of them. */
static int check_golden(void *chosen, error *err) {
    plan p;
    const bool sound = plan_make(&p, chosen, err);
    plan_free(&p);
    return sound ? EXIT_PASSED : EXIT_UNCHECKED;
}

bool mxc_check_golden(const char *path, mxc_error *why) {
    error err = {""};
    const int status =
        in_library(check_golden, &(selection){.level = NO_LEVEL, .golden = path}, &err);
    hand_over_error(why, &err);
    return status == EXIT_PASSED;
}

const double *mxc_format_values(const char *name) {
    mxc_format format = MXC_F32;
    if (!format_by_name(name, &format))
        return NULL;
    library_lock();
    /* This thread alone makes the table. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    const double *values = format_values(format);
    fesetenv(&callers);
    library_unlock();
    return values;
}
