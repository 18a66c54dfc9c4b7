/* The shape of each step of an expression. Broadcasting and negative axes are as in NumPy. */
#include <inttypes.h>
#include <math.h>

#include "common/tensor_spec.h"
#include "common/text.h"
#include "common/util.h"
#include "reference/define/expression.h"

int64_t size_between(const tensor_shape *x, int first, int end) {
    int64_t size = 1;
    for (int i = first; i < end; i++)
        size *= x->size[i];
    return size;
}

static int64_t parameter(const expression_step *s, const tensor_shape *shapes, int index) {
    return (int64_t)shapes[s->parameters[index]].value;
}

/* Out of range, it stays so. */
static int axis_parameter(const expression_step *s, const tensor_shape *shapes, int index) {
    const int64_t axis = max64(min64(parameter(s, shapes, index), MAX_AXES), -MAX_AXES - 1);
    return (int)(axis < 0 ? axis + shapes[s->from[0]].rank : axis);
}

axis_range step_axes(const expression_step *s, const tensor_shape *shapes) {
    const int last = shapes[s->from[0]].rank - 1;
    if (s->parameter_count == 0)
        return (axis_range){s->function == FN_WEIGHTS ? (int)max64(last, 0) : 0, last};
    const int first = axis_parameter(s, shapes, 0);
    return (axis_range){first, s->parameter_count == 2 ? axis_parameter(s, shapes, 1) : first};
}

static int64_t slice_index(const expression_step *s, const tensor_shape *shapes, int index) {
    const int64_t size = shapes[s->from[0]].size[axis_parameter(s, shapes, 0)];
    const int64_t given = parameter(s, shapes, index);
    return given < 0 ? max64(given + size, 0) : min64(given, size);
}

int64_t slice_start(const expression_step *s, const tensor_shape *shapes) {
    return slice_index(s, shapes, 1);
}

int64_t slice_stride(const expression_step *s, const tensor_shape *shapes) {
    return s->parameter_count > 3 ? parameter(s, shapes, 3) : 1;
}

int permuted_axis(const expression_step *s, const tensor_shape *shapes, int axis) {
    const int rank = shapes[s->from[0]].rank;
    if (s->function == FN_PERMUTE)
        return axis_parameter(s, shapes, axis);
    return axis < rank - 2 ? axis : 2 * rank - 3 - axis;
}

static bool refuse_pair(const char *verb, const tensor_shape *a, const tensor_shape *b,
                        error *err) {
    return FAIL(err, "cannot %s [%s] and [%s]", verb, text_intern(shape_text(a->size, a->rank)),
                text_intern(shape_text(b->size, b->rank)));
}

static bool broadcast(tensor_shape *result, const tensor_shape *x, error *err) {
    const tensor_shape before = *result;
    result->rank = (int)max64(before.rank, x->rank);
    for (int i = 1; i <= result->rank; i++) {
        const int64_t a = i <= before.rank ? before.size[before.rank - i] : 1;
        const int64_t b = i <= x->rank ? x->size[x->rank - i] : 1;
        if (a != b && a != 1 && b != 1)
            return refuse_pair("broadcast", &before, x, err);
        result->size[result->rank - i] = a == 1 ? b : a;
    }
    return true;
}

/* Only what sizes are computed with. */
static double scalar_value(const expression_step *s, const tensor_shape *shapes) {
    const double a = shapes[s->from[0]].value;
    const double b = functions[s->function].operands > 1 ? shapes[s->from[1]].value : 0;
    if (isnan(a) || isnan(b) || s->is_output)
        return NAN;
    switch (s->function) {
    case FN_NEGATE:
        return -a;
    case FN_SQUARE:
        return a * a;
    case FN_EXP2:
        return exp2(a);
    case FN_FLOOR:
        return floor(a);
    case FN_ADD:
        return a + b;
    case FN_SUBTRACT:
        return a - b;
    case FN_MULTIPLY:
        return a * b;
    case FN_DIVIDE:
        return a / b;
    case FN_MIN:
        return lesser(a, b);
    case FN_MAX:
        return greater(a, b);
    default:
        return NAN;
    }
}

static bool pointwise_shape(const expression_step *s, const tensor_shape *shapes,
                            tensor_shape *result, error *err) {
    for (int i = 0; i < functions[s->function].operands; i++)
        if (!broadcast(result, &shapes[s->from[i]], err))
            return false;
    result->value = scalar_value(s, shapes);
    return true;
}

static bool product_shape(const tensor_shape *a, const tensor_shape *b, tensor_shape *result,
                          error *err) {
    if (a->rank < 2 || b->rank < 2 || a->size[a->rank - 1] != b->size[b->rank - 2])
        return refuse_pair("multiply the matrices", a, b, err);
    tensor_shape columns = *b;
    columns.size[b->rank - 2] = 1;
    *result = *a;
    result->size[a->rank - 1] = 1;
    return broadcast(result, &columns, err);
}

static bool stated_shape(const expression_step *s, const tensor_shape *shapes, tensor_shape *result,
                         error *err) {
    result->rank = s->parameter_count;
    for (int i = 0; i < result->rank; i++) {
        result->size[i] = parameter(s, shapes, i);
        if (result->size[i] < 0)
            return FAIL(err, "a size is %" PRId64, result->size[i]);
    }
    const tensor_shape stated = *result;
    double count = 1;
    for (int i = 0; i < result->rank; i++)
        count *= (double)result->size[i];
    if (s->function == FN_RESHAPE && count != (double)shapes[s->from[0]].count)
        return refuse_pair("reshape between", &shapes[s->from[0]], result, err);
    return s->function != FN_EXPAND ||
           (broadcast(result, &shapes[s->from[0]], err) &&
            (result->rank == stated.rank || refuse_pair("expand between", result, &stated, err)));
}

static bool permuted_shape(const expression_step *s, const tensor_shape *shapes,
                           tensor_shape *result, error *err) {
    const tensor_shape *x = &shapes[s->from[0]];
    if (s->function == FN_PERMUTE ? s->parameter_count != x->rank : x->rank < 2)
        return FAIL(err, "%s does not fit a tensor of %d axes", functions[s->function].name,
                    x->rank);
    unsigned seen = 0;
    for (result->rank = 0; result->rank < x->rank; result->rank++) {
        const int axis = permuted_axis(s, shapes, result->rank);
        if (axis < 0 || axis >= x->rank || seen >> axis & 1)
            return FAIL(err, "permute needs each of the %d axes once", x->rank);
        seen |= 1U << axis;
        result->size[result->rank] = x->size[axis];
    }
    return true;
}

static bool joined_shape(const tensor_shape *x, const tensor_shape *y, int axis,
                         tensor_shape *result, error *err) {
    for (int i = 0; i < x->rank; i++)
        if (x->rank != y->rank || (i != axis && x->size[i] != y->size[i]))
            return refuse_pair("join", x, y, err);
    result->size[axis] += y->size[axis];
    return true;
}

static bool shape_along_axes(const expression_step *s, const tensor_shape *shapes,
                             tensor_shape *result, error *err) {
    const tensor_shape *x = &shapes[s->from[0]];
    const tensor_shape *y = &shapes[s->from[1]];
    const axis_range axes = step_axes(s, shapes);
    if (s->parameter_count && (axes.first < 0 || axes.first > axes.last || axes.last >= x->rank))
        return FAIL(err, "a tensor of %d axes has no such axis", x->rank);
    if (s->function == FN_SIZE) {
        result->value = (double)size_between(x, axes.first, axes.last + 1);
        return true;
    }
    *result = *x;
    result->value = NAN;
    if (s->function == FN_WEIGHTS)
        return true;
    if (s->function == FN_CONCAT)
        return joined_shape(x, y, axes.first, result, err);
    for (int i = axes.first; i <= axes.last; i++)
        result->size[i] = 1;
    if (s->function == FN_GATHER)
        return y->rank > x->rank ? refuse_pair("gather with", x, y, err)
                                 : broadcast(result, y, err);
    if (s->function != FN_SLICE)
        return true;
    if (slice_stride(s, shapes) < 1)
        return FAIL(err, "a slice's stride is at least 1");
    const int64_t length = max64(slice_index(s, shapes, 2) - slice_start(s, shapes), 0);
    result->size[axes.first] = ceil_div(length, slice_stride(s, shapes));
    return true;
}

static bool step_shape(const expression_step *s, const int64_t *variables,
                       const tensor_shape *shapes, tensor_shape *result, error *err) {
    if (is_pointwise(s->function))
        return pointwise_shape(s, shapes, result, err);
    switch (s->function) {
    case FN_MATMUL:
        return product_shape(&shapes[s->from[0]], &shapes[s->from[1]], result, err);
    case FN_RESHAPE:
    case FN_EXPAND:
    case FN_ARANGE:
    case FN_INPUT:
        return stated_shape(s, shapes, result, err);
    case FN_PERMUTE:
    case FN_TRANSPOSE:
        return permuted_shape(s, shapes, result, err);
    case FN_TABLE:
        result->size[result->rank++] = s->index;
        return true;
    case FN_NUMBER:
        result->value = s->number;
        return true;
    case FN_VARIABLE:
        result->value = (double)variables[s->index];
        return true;
    case FN_FORMAT:
    case FN_ANYTHING:
        return true;
    default:
        return shape_along_axes(s, shapes, result, err);
    }
}

static bool check_parameters(const expression_step *s, const tensor_shape *shapes, error *err) {
    for (int i = 0; i < s->parameter_count; i++) {
        const double value = shapes[s->parameters[i]].value;
        if (isnan(value))
            return FAIL(err, "an axis or a size can depend only on numbers and other sizes");
        if (value != floor(value) || fabs(value) > 0x1p40)
            return FAIL(err, "an axis or a size is %g", value);
    }
    return true;
}

bool expression_shapes(const expression *e, const int64_t *variables, tensor_shape *shapes,
                       int *failed, error *err) {
    for (*failed = 0; *failed < e->count; ++*failed) {
        const expression_step *s = &e->steps[*failed];
        tensor_shape result = {.value = NAN};
        if (!check_parameters(s, shapes, err) || !step_shape(s, variables, shapes, &result, err))
            return false;
        double extent = 1;
        for (int i = 0; i < result.rank; i++)
            extent *= (double)max64(result.size[i], 1);
        if (extent > 0x1p48)
            return FAIL(err, "a tensor is over the limit of 2^48 elements");
        result.count = size_between(&result, 0, result.rank);
        shapes[*failed] = result;
    }
    return true;
}
