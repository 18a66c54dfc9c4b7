/* The benchmark's table, its file, and the comparison with an earlier one. */
#include "reports/timings.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/util.h"
#include "reports/console.h"
#include "tests/unit/unit.h"

static json_t *timings_of(double cast, double product) {
    json_t *timings = timings_new("a GPU");
    timings_add(timings,
                &(timing_row){"cast:shape=4x32", "cuda", NULL, false, cast, 2e-6, 1e-6, 1e9});
    if (product > 0)
        timings_add(timings, &(timing_row){"gemm:shape=4x4x4", "cuda", "few rows", true, product,
                                           2e-6, 1e-6, 1e12});
    return timings;
}

TEST(the_worst_ratio_is_printed_first) {
    char *text = NULL;
    FILE *stream = open_memstream(&text, &(size_t){0});
    json_t *timings = timings_of(0.9, 0.25);
    console_redirect(stream);
    print_timings(timings);
    console_redirect(NULL);
    fclose(stream);
    const char *worst = strstr(text, "0.250 bf16");
    assert_non_null(worst);
    assert_non_null(strstr(worst, "1.0 TFLOP/s  gemm:shape=4x4x4 [cuda, few rows]\n  0.900 copy"));
    json_decref(timings);
    free(text);
}

TEST(only_a_slower_or_missing_row_counts_against_a_file) {
    static const struct {
        double cast, product;
        int slowdowns;
    } runs[] = {{0.85, 3, 0}, {0.8, 2, 1}, {0.5, 1, 2}, {0.9, 0, 1}};
    char path[] = "/tmp/mxcheck-timings-XXXXXX";
    close(mkstemp(path));
    error err;
    assert_null(read_timings(path, "a GPU", &err));
    json_t *written = timings_of(0.9, 2);
    assert_true(write_timings(written, path, &err));
    assert_null(read_timings(path, "another GPU", &err));
    json_t *earlier = read_timings(path, "a GPU", &err);
    remove(path);
    assert_true(json_equal(earlier, written));
    for (int i = 0; i < COUNT_OF(runs); i++) {
        json_t *now = timings_of(runs[i].cast, runs[i].product);
        assert_int_equal(count_slowdowns(now, earlier), runs[i].slowdowns);
        json_decref(now);
    }
    json_decref(written);
    json_decref(earlier);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worst_ratio_is_printed_first),
        cmocka_unit_test(only_a_slower_or_missing_row_counts_against_a_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
