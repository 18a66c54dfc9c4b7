/* Known FP8 scales, and the bulk path of every cast against the plain definition. */
#include "reference/fast/bulk.h"

#include "common/util.h"
#include "suites/graph/primitive.h"
#include "tests/unit/open_case.h"

static uint32_t factor_for(const quantizer *q, uint32_t amax) {
    return quantizer_factor(q, quantizer_scale(q, amax), &amax);
}

TEST(known_scales) {
    const quantizer ratio = fp8_quantizer(MXC_E4M3, true, CONVENTION_DEFAULT);
    quantizer power = fp8_quantizer(MXC_E5M2, true, CONVENTION_DEFAULT);
    power.power_of_two = true;
    assert_int_equal(factor_for(&ratio, f32_bits(3)), f32_bits(448.0F / 3));
    assert_int_equal(quantizer_scale(&power, f32_bits(7)), f32_bits(0x1p-13F));
    assert_int_equal(quantizer_scale(&power, f32_bits(7) + 1), f32_bits(0x1p-12F));
    assert_int_equal(quantizer_scale(&ratio, 0), f32_bits(1));
    assert_int_equal(factor_for(&ratio, 1), F32_LARGEST);
    assert_int_equal(quantizer_scale(&ratio, 1), f32_bits(0x1p-128F));
    assert_true(is_f32_nan(quantizer_scale(&ratio, F32_INFINITY)));

    quantizer engine = fp8_quantizer(MXC_E4M3, true, CONVENTION_TRANSFORMER_ENGINE);
    engine.input = MXC_BF16;
    assert_int_equal(quantizer_scale(&engine, 0x10000), 0x00202020);
}

static void assert_same(mxc_format format, uint32_t a, uint32_t b, const char *text) {
    if (a != b && !(format_is_nan(format, a) && format_is_nan(format, b)))
        fail_msg("0x%x is not 0x%x in %s", a, b, text);
}

static void assert_is_the_definition(const tile *part) {
    const node *cast = next_cast(part->graph, NULL);
    const quantizer q = node_quantizer(part, cast);
    const quant_view view = node_view(part, cast, part->matrix);
    const int length = (int)block_shape(&cast->type).col;
    for (int64_t row = 0; row < view.rows; row += 7)
        for (int64_t first = 0; first < view.cols; first += length) {
            uint32_t x[128];
            uint8_t codes[128];
            for (int i = 0; i < length; i++)
                x[i] = widen(part->matrix->format, matrix_get(part->matrix, row, first + i),
                             f16_widening());
            assert_same(q.scale, view_scale(&view, row, first),
                        quantize_block(&q, x, length, codes), part->c->text);
            for (int i = 0; i < length; i++)
                assert_same(q.element, matrix_element(&view.codes, row, first + i), codes[i],
                            part->c->text);
        }
}

TEST(bulk_is_the_definition_under_every_habit) {
    static const char *const casts[] = {"fp8_cast:in=f32",
                                        "fp8_cast:fmt=e5m2,pow2=on",
                                        "fp8_cast:in=f16,fmt=e4m3fnuz,group=64",
                                        "cast:in=f32,fmt=int8",
                                        "cast:fmt=e2m1,rule=rceil",
                                        "nvfp4_cast:in=f32",
                                        "nvfp4_cast:in=f16"};
    static const char *const data[] = {"varied",   "midpoints", "subnormals",
                                       "extremes", "zeros",     "specials"};
    static const char *const unusual[] = {
        "ties=away|subnormals=flushed|int8_least=-128|zero_scale=2",
        "ties=toward-zero|zeros=negative-inputs|nvfp4.element=T(x:(s:S))|fp8.element=T(x*r)"};
    for (int id = 0; id < convention_count() + COUNT_OF(unusual); id++)
        for (int i = 0; i < COUNT_OF(casts) * COUNT_OF(data); i++) {
            open_case o;
            error err;
            case_open(&o,
                      text_format("%s,data=%s,shape=64x128,convention=%s",
                                  casts[i / COUNT_OF(data)], data[i % COUNT_OF(data)],
                                  id < convention_count() ? convention_name(id)
                                                          : unusual[id - convention_count()]),
                      0);
            assert_true(
                case_data_load(&o.case_data, (tile_id){.area = o.case_data.area}, true, &err));
            assert_is_the_definition(&o.case_data.tile);
            case_close(&o);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(known_scales),
                                       cmocka_unit_test(bulk_is_the_definition_under_every_habit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
