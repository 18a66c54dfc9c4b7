/* Any box of an output has the same ranges as that part of the whole, however it is come by. */
#include "reference/evaluate/parts.h"

#include <stdlib.h>

#include "reference/define/notation.h"
#include "tests/unit/unit.h"

static uint32_t draw(void) {
    static uint32_t count;
    return scramble(++count);
}

static const char *const expressions[] = {
    "x * rsqrt(mean(x * x, -1) + 1e-6) * w",
    "reshape(permute(x, 2, 0, 1), 6, 20, 36) + 1",
    "reshape(reshape(x, 72, 60) * 3, 4, 9, 120)",
    "reshape(transpose(x), 6, 1, 40, 18) * reshape(w, 40, 1)",
    "concat(slice(x, 2, 1, 40, 3), -slice(x, 2, 20, 40), 2) / amax(abs(x), 1, 2)",
    "concat(x, expand(w, 6, 1, 40), 1) - sum(x, 1)",
    "softmax(x, 0) + argmax(x, 2) * exp(w)",
    "gather(x, reshape(5 - arange(6), 6, 1, 1), 0) @ transpose(x * w)",
    "gather(x, argmax(x, 1), 1) + gather(x, arange(40) // 3, 2)",
    "attend(where(arange(18) <= reshape(arange(18), 18, 1), x @ transpose(x), -inf), x, bf16, 1)",
    "(transpose(x) @ x + w) * sigmoid(reshape(w, 40, 1))"};

static void assert_same(const range_view *part, const range_view *whole) {
    for (int64_t i = 0; i < part->shape.count; i++) {
        const value_range a = range_at(part->values, view_offset(part, i));
        const value_range b = range_at(whole->values, view_offset(whole, i));
        assert_true(a.low == b.low && a.high == b.high && a.centre == b.centre);
        assert_false(is_anything(a));
    }
}

/* Each box differs from the last along one axis, so that some steps keep their values. */
static void check_boxes(const bound_expression *bound, int output) {
    const step_box all = {output, whole_box(&bound->shapes[output])};
    evaluator whole = evaluator_open(bound);
    evaluator team[] = {evaluator_open(bound), evaluator_open(bound)};
    assert_true(evaluator_run(&whole, &all, 1, 1));
    step_box part = all;
    for (int round = 0; round < 200; round++) {
        const int axis = (int)(draw() % (uint32_t)all.box.shape.rank);
        const int64_t first = draw() % all.box.shape.size[axis];
        box_set_axis(&part.box, axis, first,
                     draw() % 2 ? 1 : 1 + draw() % (all.box.shape.size[axis] - first));
        assert_true(evaluator_run(team, &part, 1, round % 16 ? 0 : draw() | 1));
        const range_view views[] = {values_in(team, output, &part.box),
                                    values_in(&whole, output, &part.box)};
        assert_same(&views[0], &views[1]);
    }
    const int64_t count = all.box.shape.count;
    double *memory = xcalloc((size_t)count, sizeof(value_range));
    const ranges result = {memory, memory + count, memory + 2 * count};
    assert_true(evaluate_in_parts(team, 2, &all, &(part_plan){part.box.shape, .fastest_axis = 1}, 1,
                                  result));
    const range_view views[] = {dense_view(result, &all.box.shape),
                                values_in(&whole, output, &all.box)};
    assert_same(&views[0], &views[1]);
    free(memory);
    evaluator_close(&whole);
    evaluator_close(&team[0]);
    evaluator_close(&team[1]);
}

TEST(a_box_is_that_part_of_the_whole) {
    mxc_tensor inputs[] = {matrix_new(MXC_BF16, 108, 40), matrix_new(MXC_BF16, 1, 40)};
    for (int i = 0; i < COUNT_OF(inputs); i++)
        for (int64_t at = 0; at < inputs[i].rows * inputs[i].cols; at++)
            matrix_set(&inputs[i], 0, at, (draw() & 0x81FF) + 0x3E00);
    for (int i = 0; i < COUNT_OF(expressions); i++) {
        expression e = {0};
        error err = {""};
        notation n = {&e, &err, .mutation = NO_MUTATION};
        notation_bind(&n, "x", notation_input(&n, 0, MXC_BF16, "6, 18, 40"), NULL);
        notation_bind(&n, "w", notation_input(&n, 1, MXC_BF16, "40"), NULL);
        const int output = notation_output(&n, "y", expressions[i], MXC_F32, false);
        if (output == NO_STEP)
            fail_msg("%s: %s", expressions[i], err.text);
        bound_expression bound =
            expression_bind(&e, &(arithmetic){false, 23, MXC_F32, 0}, NULL, inputs);
        check_boxes(&bound, output);
        expression_unbind(&bound);
        expression_free(&e);
        free(n.names);
    }
    matrix_free(&inputs[0]);
    matrix_free(&inputs[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_box_is_that_part_of_the_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
