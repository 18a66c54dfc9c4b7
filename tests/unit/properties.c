/* Laws that hold for any block, tried on seeded random ones with the plain MPFR definition. */
#include <math.h>
#include <stdlib.h>

#include "common/util.h"
#include "reference/define/layout.h"
#include "reference/define/quantizer.h"
#include "reference/fast/bulk.h"
#include "tests/unit/unit.h"

enum { TRIALS = 4000, BLOCK = MXC_MX_BLOCK };

static unsigned short seed[3] = {1, 2, 3};

static int below(int count) {
    return (int)(nrand48(seed) % count);
}

static mxc_format any_element_format(void) {
    mxc_format format = MXC_F32;
    while (!format_is_element(format))
        format = (mxc_format)below(format_count());
    return format;
}

typedef struct drawn_block {
    quantizer q;
    uint32_t x[BLOCK], scale;
    uint8_t codes[BLOCK];
} drawn_block;

/* Magnitudes span 20 binades, below a top that keeps every value normal when moved by 2^+-30. */
static drawn_block draw(void) {
    drawn_block b = {mx_quantizer(any_element_format(), (scale_rule)below(RULE_COUNT),
                                  (convention_id)below(CONVENTION_ANY)),
                     {0},
                     0,
                     {0}};
    const int top = below(120) - 60;
    /* Short fractions make ties common. */
    const int steps = 1 << (1 + below(23));
    for (int i = 0; i < BLOCK; i++)
        b.x[i] = f32_bits(ldexpf(
            (below(2) ? -1.0F : 1.0F) * (1 + (float)below(steps) / (float)steps), top - below(20)));
    b.scale = quantize_block(&b.q, b.x, BLOCK, b.codes);
    return b;
}

static double decoded(const drawn_block *b, uint32_t code) {
    return ldexp(format_to_double(b->q.element, code), (int)b->scale - 127);
}

TEST(rounding_keeps_the_order) {
    for (int trial = 0; trial < TRIALS; trial++) {
        const drawn_block b = draw();
        for (int i = 1; i < BLOCK; i++)
            assert_true((f32_value(b.x[i]) - (double)f32_value(b.x[i - 1])) *
                            (decoded(&b, b.codes[i]) - decoded(&b, b.codes[i - 1])) >=
                        0);
    }
}

TEST(no_other_code_is_nearer) {
    for (int trial = 0; trial < TRIALS; trial++) {
        const drawn_block b = draw();
        const int i = below(BLOCK);
        const double magnitude = fabs((double)f32_value(b.x[i]));
        const double missed_by = fabs(f32_value(b.x[i]) - decoded(&b, b.codes[i]));
        for (uint32_t code = 0; code <= format_max_code(b.q.element); code++)
            assert_true(fabs(magnitude - decoded(&b, code)) >= missed_by);
    }
}

TEST(a_power_of_two_moves_only_the_scale) {
    for (int trial = 0; trial < TRIALS; trial++) {
        const drawn_block b = draw();
        const int shift = below(61) - 30;
        drawn_block moved = b;
        for (int i = 0; i < BLOCK; i++)
            moved.x[i] = f32_bits(ldexpf(f32_value(b.x[i]), shift));
        assert_int_equal(quantize_block(&b.q, moved.x, BLOCK, moved.codes), (int)b.scale + shift);
        assert_memory_equal(moved.codes, b.codes, BLOCK);
    }
}

/* The other rules may choose a lower scale the second time. */
TEST(what_the_floor_rule_gave_is_cast_to_itself) {
    for (int trial = 0; trial < TRIALS; trial++) {
        drawn_block b = draw();
        b.q.rule = RULE_FLOOR;
        b.scale = quantize_block(&b.q, b.x, BLOCK, b.codes);
        drawn_block again = b;
        for (int i = 0; i < BLOCK; i++)
            again.x[i] =
                quantizer_decode(&b.q, b.codes[i], quantizer_decoded_scale(&b.q, b.scale), MXC_F32);
        assert_int_equal(quantize_block(&b.q, again.x, BLOCK, again.codes), b.scale);
        assert_memory_equal(again.codes, b.codes, BLOCK);
    }
}

TEST(each_layout_is_a_bijection_at_any_shape) {
    for (int trial = 0; trial < TRIALS / 10; trial++) {
        const region size = {0, 0, 1 + below(400), 1 + below(20)};
        const scale_layout layout = (scale_layout)(LAYOUT_128X4 + trial % (LAYOUT_COUNT - 1));
        const region stored = blocked_region(layout, size);
        mxc_tensor plain = matrix_new(MXC_E8M0, size.rows, size.cols);
        mxc_tensor back = matrix_new(MXC_E8M0, size.rows, size.cols);
        mxc_tensor blocked = matrix_new(MXC_E8M0, stored.rows, stored.cols);
        for (size_t i = 0; i < matrix_bytes(&plain); i++)
            ((uint8_t *)plain.data)[i] = (uint8_t)(1 + below(255));
        layout_swizzle(layout, &plain, &blocked);
        layout_unswizzle(layout, &blocked, &back);
        size_t filled = 0;
        for (size_t i = 0; i < matrix_bytes(&blocked); i++)
            filled += ((uint8_t *)blocked.data)[i] != 0;
        assert_int_equal(filled, matrix_bytes(&plain));
        assert_true(matrix_equal(&plain, &back));
        matrix_free(&plain);
        matrix_free(&back);
        matrix_free(&blocked);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rounding_keeps_the_order),
                                       cmocka_unit_test(no_other_code_is_nearer),
                                       cmocka_unit_test(a_power_of_two_moves_only_the_scale),
                                       cmocka_unit_test(what_the_floor_rule_gave_is_cast_to_itself),
                                       cmocka_unit_test(each_layout_is_a_bijection_at_any_shape)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
