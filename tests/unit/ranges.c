/* The vector path's ranges hold what MPFR makes of any values within their operands' ranges. */
#include "reference/evaluate/ranges.h"

#include "reference/fast/grid_code.h"
#include "tests/unit/unit.h"

enum { COUNT = RANGE_RUN, ROUNDS = 40, OPERANDS = 3 };

typedef struct room {
    double low[COUNT], high[COUNT], centre[COUNT];
} room;

static ranges ranges_in(room *r) {
    return (ranges){r->low, r->high, r->centre};
}

static uint32_t draw(void) {
    static uint32_t count;
    return scramble(++count);
}

static double any_value(bool is_whole) {
    static const double edges[] = {0,     1,    -1,       0.5,     2,        448,       65520,
                                   88.75, -104, 0x1p-130, FLT_MAX, INFINITY, -INFINITY, NAN};
    if (is_whole)
        return (double)((int32_t)draw() >> draw() % 32);
    if (draw() % 8 == 0)
        return edges[draw() % COUNT_OF(edges)];
    return draw() % 4 ? ldexpf((float)(int32_t)draw(), (int)(draw() % 16) - 36) : f32_value(draw());
}

static value_range any_range(bool is_whole) {
    const double centre = any_value(is_whole);
    if (!isfinite(centre) || draw() % 2)
        return only(centre);
    const double radius = is_whole ? draw() % 5 : ldexp(fabs(centre), 1 - (int)(draw() % 24));
    return (value_range){centre - radius, centre + radius, centre};
}

static double value_within(value_range x) {
    const double choices[] = {x.low, x.high, x.centre};
    return choices[draw() % COUNT_OF(choices)];
}

static void check_element(const pointwise *f, const ranges *x, value_range y, int index) {
    EXACT(result);
    EXACT(a);
    EXACT(b);
    EXACT(c);
    const mpfr_ptr operands[OPERANDS] = {a, b, c};
    for (int i = 0; i < OPERANDS; i++)
        mpfr_set_d(operands[i], value_within(range_at(x[i], index)), MPFR_RNDN);
    function_define(f->function, f->to.format, result, (mpfr_srcptr[]){a, b, c});
    const double exact = mpfr_get_d(result, MPFR_RNDN);
    /* Past fp32's range, a range only says that the value is there. */
    const bool holds = isnan(exact) ? must_be_nan(y) : exact >= y.low && exact <= y.high;
    if (!holds && !is_anything(y))
        fail_msg("function %d to %s of %a and %a is %a, outside [%a, %a]", f->function,
                 format_of(f->to.format)->name, mpfr_get_d(a, MPFR_RNDN), mpfr_get_d(b, MPFR_RNDN),
                 exact, y.low, y.high);
}

/* Returns how many results were narrower than "anything". */
static int check_run(const pointwise *f) {
    const bool is_whole =
        f->function == FN_DECODE || (f->function >= FN_AND && f->function <= FN_XOR);
    static room rooms[OPERANDS + 1];
    const ranges x[OPERANDS] = {ranges_in(rooms), ranges_in(rooms + 1), ranges_in(rooms + 2)};
    const ranges y = ranges_in(rooms + OPERANDS);
    for (int i = 0; i < OPERANDS * COUNT; i++)
        set_range(x[i / COUNT], i % COUNT, any_range(is_whole));
    apply_pointwise(f, x, COUNT, y);
    int narrow = 0;
    for (int i = 0; i < COUNT; i++) {
        check_element(f, x, range_at(y, i), i);
        narrow += !is_anything(range_at(y, i));
    }
    return narrow;
}

TEST(each_function_holds_its_definition) {
    static const mxc_format targets[] = {MXC_BF16, MXC_F16, MXC_F32, MXC_E4M3, MXC_E5M2, MXC_E2M1};
    for (function_id id = 0; is_pointwise(id); id++) {
        int narrow = 0;
        for (int round = 0; id != FN_CENTRE && round < ROUNDS; round++)
            narrow += check_run(&(pointwise){id, false, round % 2,
                                             rounding_target_of(targets[round % COUNT_OF(targets)]),
                                             false});
        assert_true(id == FN_CENTRE || narrow > ROUNDS * COUNT / 8);
    }
}

TEST(the_vector_exponential_is_within_its_stated_error) {
    EXACT(exact);
    for (int i = 0; i < 100000; i++) {
        const double x = ldexp((int32_t)draw() * 700.0, -31 - (int)(draw() % 3 * (draw() % 20)));
        mpfr_set_d(exact, x, MPFR_RNDN);
        mpfr_exp(exact, exact, MPFR_RNDN);
        mpfr_div_d(exact, exact, vector_exp(x), MPFR_RNDN);
        mpfr_sub_ui(exact, exact, 1, MPFR_RNDN);
        assert_true(fabs(mpfr_get_d(exact, MPFR_RNDN)) < 0x1p-51);
    }
    assert_true(vector_exp(0) == 1 && vector_exp(-UNBOUNDED) == 0 && isnan(vector_exp(NAN)));
}

TEST(a_tame_product_is_the_general_one) {
    static room rooms[4];
    for (int kind = 0; kind < 8; kind++) {
        ranges x[OPERANDS] = {0};
        for (int which = 0; which < 2; which++) {
            x[which] = kind >> which & 1 ? points_at(rooms[which].low) : ranges_in(&rooms[which]);
            for (int i = 0; i < COUNT; i++) {
                const double centre = i % 16 ? (int16_t)draw() / 64.0 : 0;
                set_range(x[which], i, widened(only(centre), i % 2 * 0x1p-22, 0));
            }
        }
        for (int is_tame = 0; is_tame < 2; is_tame++)
            apply_pointwise(&(pointwise){kind & 4 ? FN_SQUARE : FN_MULTIPLY, .is_tame = is_tame}, x,
                            COUNT, ranges_in(&rooms[2 + is_tame]));
        for (int i = 0; i < COUNT; i++)
            assert_true(rooms[2].low[i] == rooms[3].low[i] && rooms[2].high[i] == rooms[3].high[i]);
    }
}

TEST(integers_round_and_saturate_as_defined) {
    EACH_FORMAT (format)
        if (format_is_integer(format) && format != MXC_INT64)
            assert_true(check_run(&(pointwise){FN_ROUND, .to = rounding_target_of(format)}) >
                        COUNT / 2);
}

TEST(a_grid_value_has_its_own_code) {
    EACH_FORMAT (format)
        for (uint32_t code = 0; mxc_unit_bytes(format) <= 2 && code >> format_bits(format) == 0;
             code++) {
            const double value = format_values(format)[code];
            if (isfinite(value))
                assert_true(format_values(format)[grid_code(format, value)] == value);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_function_holds_its_definition),
        cmocka_unit_test(the_vector_exponential_is_within_its_stated_error),
        cmocka_unit_test(a_tame_product_is_the_general_one),
        cmocka_unit_test(integers_round_and_saturate_as_defined),
        cmocka_unit_test(a_grid_value_has_its_own_code)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
