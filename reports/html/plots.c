#include "reports/html/plots.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/text.h"
#include "reports/html/parts.h"

/* Any count above zero is visible, since one wrong element in a billion matters. */
void put_spark(markup page, histogram h, bool wrong) {
    int64_t tallest = 1;
    for (int i = 0; i < h.count; i++)
        tallest = max64(tallest, h.bins[i]);
    char *bars = text_copy("");
    char *counts = text_copy("");
    for (int i = 0; i < h.count; i++) {
        if (!h.bins[i])
            continue;
        text_append(&bars, "M%d 20v-%.0f", 10 * i + 5,
                    2 + 18 * (double)h.bins[i] / (double)tallest);
        text_append(&counts, "%s ULP: %" PRId64 "\n", h.names[i], h.bins[i]);
    }
    open_with_class(page, "svg", wrong ? "spark wrong" : "spark");
    put_tag(page, "title", "%s", counts);
    put_path(page, "error", bars);
    tag_close(page);
    free(counts);
}

enum { LEFT = 36, BIN_WIDTH = 36, TOP = 12, BOTTOM = 130 };

/* Logarithmic, since the tail is what matters; one element in the total still has a bar. */
static double y_of(int64_t count, int64_t total, int decades) {
    return TOP - (BOTTOM - TOP) * log10((double)count / (double)total) / decades;
}

static void put_bars(markup page, histogram h, int decades, double shift, bool is_earlier) {
    const int64_t total = histogram_total(h.bins, h.count);
    char *bars = text_copy("");
    char *tail = text_copy("");
    for (int i = 0; i < h.count; i++) {
        const double x = LEFT + BIN_WIDTH * (i + 0.5);
        const int64_t beyond = histogram_total(h.bins + i, h.count - i);
        if (h.bins[i])
            text_append(&bars, "M%.0f %dV%.1f", x + shift, BOTTOM, y_of(h.bins[i], total, decades));
        if (beyond)
            text_append(&tail, "%c%.0f %.1f", i ? 'L' : 'M', x, y_of(beyond, total, decades));
    }
    put_path(page, is_earlier ? "old-bars" : "bars", bars);
    put_path(page, is_earlier ? "old-tail" : "tail", tail);
}

void put_histogram(markup page, histogram h, const int64_t *earlier) {
    const int64_t total =
        max64(histogram_total(h.bins, h.count), earlier ? histogram_total(earlier, h.count) : 1);
    const int decades = (int)ceil(log10((double)max64(total, 1)) + 0.2);
    open_with_class(page, "svg", "plot");
    tag_open(page, "title");
    for (int i = 0; i < h.count; i++)
        put_text(page, "%s ULP: %" PRId64 "\n", h.names[i], h.bins[i]);
    tag_close(page);
    for (int decade = 0; decade <= decades; decade += 1 + decades / 7) {
        const double y = TOP + (BOTTOM - TOP) * (double)decade / decades;
        put_path(page, "rule", text_format("M%d %.0fh%d", LEFT, y, BIN_WIDTH * h.count));
        put_label(page, LEFT - 4, y + 3, "end",
                  decade ? text_format("1e-%d", decade) : text_copy("1"));
    }
    for (int i = 0; i < h.count; i++)
        put_label(page, LEFT + BIN_WIDTH * (i + 0.5), BOTTOM + 15, "middle", text_copy(h.names[i]));
    if (earlier)
        put_bars(page, (histogram){earlier, h.names, h.count}, decades, -7, true);
    put_bars(page, h, decades, earlier ? 7 : 0, false);
    tag_close(page);
}

void put_error_map(markup page, const output_errors *output) {
    if (!wrong_count(output) || !output->rows.size || !output->cols.size)
        return;
    const int64_t height = map_cell_size(&output->rows);
    const int64_t width = map_cell_size(&output->cols);
    char *cells = text_copy("");
    for (int row = 0; row < MAP_SIDE; row++)
        for (uint64_t bits = output->map[row]; bits;) {
            const int first = __builtin_ctzll(bits);
            const int length = __builtin_ctzll(~(bits >> first));
            text_append(&cells, "M%d %dh%dv1h-%dz", first, row, length, length);
            bits = bits >> (first + length) << (first + length);
        }
    open_with_class(page, "figure", "map");
    open_with_class(page, "svg", "map");
    put_attribute(page, "viewBox", "0 0 %" PRId64 " %" PRId64, ceil_div(output->cols.size, width),
                  ceil_div(output->rows.size, height));
    put_attribute(page, "preserveAspectRatio", "%s", "none");
    put_path(page, "cells", cells);
    tag_close(page);
    put_tag(page, "figcaption",
            "%s, %" PRId64 "x%" PRId64 ", in cells of %" PRId64 "x%" PRId64 ": %" PRId64 " wrong",
            output->name, output->rows.size, output->cols.size, height, width, wrong_count(output));
    tag_close(page);
}
