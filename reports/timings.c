#include "reports/timings.h"

#include <stdlib.h>
#include <string.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "reports/console.h"
#include "reports/files.h"

#define FORMAT "mxcheck timings 1"

json_t *timings_new(const char *device) {
    return json_pack("{ss ss s[]}", "format", FORMAT, "device", device, "rows");
}

static json_t *rows_of(const json_t *timings) {
    return json_object_get(timings, "rows");
}

static const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text_interned(text ? text : "");
}

static double number_in(const json_t *row, const char *key) {
    return json_number_value(json_object_get(row, key));
}

void timings_add(json_t *timings, const timing_row *row) {
    size_t place = json_array_size(rows_of(timings));
    while (place > 0 &&
           number_in(json_array_get(rows_of(timings), place - 1), "ratio") > row->ratio)
        place--;
    json_array_insert_new(
        rows_of(timings), place,
        json_pack("{ss ss ss? ss sf sf sf sf}", "case", row->text, "kernel", row->kernel, "path",
                  row->path, "beside", row->is_product ? "bf16" : "copy", "ratio", row->ratio,
                  "seconds", row->seconds, "baseline_seconds", row->baseline_seconds,
                  row->is_product ? "flops" : "bytes_per_second", row->rate));
}

void print_timings(const json_t *timings) {
    if (json_array_size(rows_of(timings)) > 0)
        say_line("  ratio of          us    its us       rate          case");
    for (size_t i = 0; i < json_array_size(rows_of(timings)); i++) {
        const json_t *row = json_array_get(rows_of(timings), i);
        const double flops = number_in(row, "flops");
        const char *path = text_in(row, "path");
        say("%7.3f %-4s %9.1f %9.1f %10.1f %-7s  %s [%s%s%s]\n", number_in(row, "ratio"),
            text_in(row, "beside"), number_in(row, "seconds") * 1e6,
            number_in(row, "baseline_seconds") * 1e6,
            flops > 0 ? flops / 1e12 : number_in(row, "bytes_per_second") / 1e9,
            flops > 0 ? "TFLOP/s" : "GB/s", text_in(row, "case"), text_in(row, "kernel"),
            *path ? ", " : "", path);
    }
}

static void print_json(FILE *stream, const void *timings) {
    json_dumpf(timings, stream, JSON_INDENT(1));
    fputc('\n', stream);
}

bool write_timings(const json_t *timings, const char *path, error *err) {
    return atomic_file_print(path, print_json, timings, err);
}

static bool check_timings(const json_t *timings, const char *device, error *err) {
    bool is_whole =
        strcmp(text_in(timings, "format"), FORMAT) == 0 && json_array_size(rows_of(timings)) > 0;
    for (size_t i = 0; i < json_array_size(rows_of(timings)); i++)
        is_whole &= number_in(json_array_get(rows_of(timings), i), "ratio") > 0;
    if (!is_whole)
        return FAIL(err, "it has no timings as `mxcheck bench --out` writes them");
    return strcmp(text_in(timings, "device"), device) == 0 ||
           FAIL(err, "its timings are of %s, and not of %s", text_in(timings, "device"), device);
}

json_t *read_timings(const char *path, const char *device, error *err) {
    json_t *timings = load_json(path, err);
    if (!timings || check_timings(timings, device, err))
        return timings;
    error_prefix(err, "%s", path);
    json_decref(timings);
    return NULL;
}

/* 0 if it was not timed. */
static double ratio_for(const json_t *timings, const json_t *like) {
    for (size_t i = 0; i < json_array_size(rows_of(timings)); i++) {
        const json_t *row = json_array_get(rows_of(timings), i);
        if (json_equal(json_object_get(row, "case"), json_object_get(like, "case")) &&
            json_equal(json_object_get(row, "kernel"), json_object_get(like, "kernel")))
            return number_in(row, "ratio");
    }
    return 0;
}

int count_slowdowns(const json_t *timings, const json_t *earlier) {
    int count = 0;
    for (size_t i = 0; i < json_array_size(rows_of(earlier)); i++) {
        const json_t *old = json_array_get(rows_of(earlier), i);
        const double now = ratio_for(timings, old);
        if (now >= 0.9 * number_in(old, "ratio"))
            continue;
        count++;
        if (now > 0)
            say("SLOWER, from %.3f to %.3f: ", number_in(old, "ratio"), now);
        else
            say("NO LONGER TIMED: ");
        say("%s [%s]\n", text_in(old, "case"), text_in(old, "kernel"));
    }
    return count;
}
