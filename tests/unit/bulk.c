/* The fast path against the plain MPFR definition. */
#include "reference/fast/bulk.h"

#include <math.h>

#include "common/util.h"
#include "reference/define/layout.h"
#include "suites/data/exhaustive.h"
#include "tests/unit/unit.h"

static void assert_codes_around(const quantizer *q, uint32_t scale, uint32_t multiplier,
                                uint32_t centre, uint32_t reach) {
    const cast_tables *tables = tables_for(q);
    for (uint32_t magnitude = centre > reach ? centre - reach : 0;
         magnitude <= centre + reach && magnitude < F32_INFINITY; magnitude++)
        for (uint32_t sign = 0; sign < 2; sign++) {
            const uint32_t x = magnitude | sign << 31;
            const uint32_t code = quantizer_element(q, x, multiplier);
            assert_int_equal(lookup_code(tables, x, scale), code);
            if (is_ordinary_block(tables, scale, magnitude))
                assert_int_equal(tables->mx_code[mx_key(x, (int32_t)scale)], code);
        }
}

static void assert_every_rounding_boundary(const quantizer *q, uint32_t reach) {
    for (uint32_t scale = 0; scale < format_nan_code(q->scale); scale++) {
        const uint32_t multiplier = quantizer_factor(q, scale, NULL);
        for (uint32_t code = 0; code <= format_max_code(q->element); code++) {
            const double value = format_to_double(q->element, code);
            const double next = code < format_max_code(q->element)
                                    ? format_to_double(q->element, code + 1)
                                    : 2 * value - format_to_double(q->element, code - 1);
            const double points[] = {value, (value + next) / 2};
            for (int i = 0; i < COUNT_OF(points); i++)
                assert_codes_around(
                    q, scale, multiplier,
                    format_from_double(MXC_F32, points[i] / f32_value(multiplier), SATURATE),
                    reach);
        }
    }
}

TEST(mx_codes_at_every_boundary_under_every_scale) {
    EACH_ELEMENT_FORMAT (format) {
        const quantizer q = mx_quantizer(format, RULE_FLOOR, CONVENTION_DEFAULT);
        assert_every_rounding_boundary(&q, 1);
    }
}

static void assert_scales_around(const quantizer *q, double amax) {
    const int64_t centre = format_from_double(MXC_F32, amax, SATURATE);
    for (int64_t bits = max64(centre - 3, 0); bits <= centre + 3; bits++)
        assert_int_equal(lookup_scale(tables_for(q), (uint32_t)bits),
                         quantizer_scale(q, (uint32_t)bits));
}

TEST(mx_scales_at_every_boundary) {
    EACH_ELEMENT_FORMAT (format)
        for (int variant = 0; variant < RULE_COUNT * convention_count(); variant++) {
            const quantizer q = mx_quantizer(format, (scale_rule)(variant % RULE_COUNT),
                                             (convention_id)(variant / RULE_COUNT));
            const double largest = format_to_double(format, format_max_code(format));
            for (int exponent = -149; exponent <= 128; exponent++) {
                assert_scales_around(&q, ldexp(1, exponent));
                assert_scales_around(&q, ldexp(largest, exponent - format_max_exponent(format)));
                assert_scales_around(
                    &q, ldexp(2 - ldexp(1, -1 - format_of(format)->fraction_bits), exponent));
            }
        }
}

TEST(nvfp4_at_every_boundary) {
    static const uint32_t amaxes[] = {0,          1,          0x04000001, 0x3F880000,
                                      0x45280000, 0x4123ABCD, F32_LARGEST};
    for (convention_id id = 0; convention_name(id); id++)
        for (int i = 0; i < COUNT_OF(amaxes); i++) {
            const quantizer q = nvfp4_quantizer(i ? &amaxes[i] : NULL, 1, id);
            assert_every_rounding_boundary(&q, 2);
            const double gain = i ? f32_value(amaxes[i]) / 2688.0 : 1;
            for (uint32_t byte = 0; byte < 0x7E; byte++)
                assert_scales_around(&q, 3 * gain *
                                             (format_to_double(MXC_UE4M3, byte) +
                                              format_to_double(MXC_UE4M3, byte + 1)));
        }
}

static void assert_block_is_plain(const quantizer *q, const mxc_tensor *x, const mxc_tensor *data,
                                  const mxc_tensor *scale, region block) {
    uint32_t values[256];
    uint8_t codes[256];
    const int count = (int)(block.rows * block.cols);
    for (int i = 0; i < count; i++)
        values[i] =
            format_from_double(MXC_F32,
                               format_to_double(x->format, matrix_get(x, block.row + i / block.cols,
                                                                      block.col + i % block.cols)),
                               OVERFLOW_TO_INF);
    const uint32_t byte = quantize_block(q, values, count, codes);
    for (int i = 0; i < count; i++) {
        const int64_t row = block.row + i / block.cols;
        assert_int_equal(matrix_get(scale, row, block.col / q->block_length), byte);
        assert_int_equal(matrix_element(data, row, block.col + i % block.cols), codes[i]);
    }
}

static mxc_tensor new_matrix(mxc_format format, int64_t rows, int64_t cols, bool col_major) {
    const mxc_tensor turned = matrix_new(format, col_major ? cols : rows, col_major ? rows : cols);
    return col_major ? matrix_transposed(&turned) : turned;
}

/* Rows of random bits are shifted down by turns, which gives subnormal and ordinary blocks too. */
static void assert_tensor_is_plain(const quantizer *q, mxc_format in, bool col_major) {
    enum { ROWS = 67, COLS = 301 };
    mxc_tensor x = new_matrix(in, ROWS, COLS, col_major);
    mxc_tensor data =
        new_matrix(q->element, ROWS, ceil_div(COLS, format_per_unit(q->element)), col_major);
    mxc_tensor scale = new_matrix(q->scale, ROWS, ceil_div(COLS, q->block_length), col_major);
    const uint32_t sign = format_sign_bit(in);
    for (uint32_t i = 0; i < ROWS * COLS; i++)
        matrix_set(&x, i / COLS, i % COLS,
                   scramble(i) % sign >> i / COLS / 16 * 2 | (scramble(~i) & sign));
    bulk_cast(q, &x, &data, &scale);
    for (int64_t row = 0; row < ROWS; row += q->block_rows)
        for (int64_t col = 0; col < COLS; col += q->block_length)
            assert_block_is_plain(q, &x, &data, &scale,
                                  (region){row, col, min64(q->block_rows, ROWS - row),
                                           min64(q->block_length, COLS - col)});
    matrix_free(&x);
    matrix_free(&data);
    matrix_free(&scale);
}

TEST(ragged_tensors_in_both_orders) {
    for (int variant = 0; variant < 6; variant++) {
        const mxc_format in = (mxc_format)(variant / 2);
        EACH_ELEMENT_FORMAT (format) {
            const quantizer q =
                mx_quantizer(format, (scale_rule)(variant % RULE_COUNT),
                             variant % 3 ? CONVENTION_DEFAULT : CONVENTION_TRANSFORMER_ENGINE);
            assert_tensor_is_plain(&q, in, variant % 2);
        }
        for (int lines = 1; lines <= 16; lines *= 16) {
            const quantizer q =
                nvfp4_quantizer(NULL, lines, (convention_id)(variant % convention_count()));
            assert_tensor_is_plain(&q, in, variant % 2);
        }
    }
}

/* From each layout's published formula. */
TEST(blocked_layouts) {
    static const position known[LAYOUT_COUNT] = {{229, 14},
                                                 {1, 3 * 512 + 16 * 5 + 4 * 3 + 2},
                                                 {28, 3 * 32 + 4 * 5 + 2},
                                                 {7, 256 + 64 * 2 + 4 * 5 + 2}};
    for (scale_layout layout = 0; layout < LAYOUT_COUNT; layout++) {
        assert_int_equal(blocked_position(layout, 229, 14).row, known[layout].row);
        assert_int_equal(blocked_position(layout, 229, 14).col, known[layout].col);
        for (int64_t i = 0; i < 256 * 24; i++) {
            const position back = plain_position(layout, blocked_position(layout, i / 24, i % 24));
            assert_true(back.row == i / 24 && back.col == i % 24);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mx_codes_at_every_boundary_under_every_scale),
        cmocka_unit_test(mx_scales_at_every_boundary), cmocka_unit_test(nvfp4_at_every_boundary),
        cmocka_unit_test(ragged_tensors_in_both_orders), cmocka_unit_test(blocked_layouts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
