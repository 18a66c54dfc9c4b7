/* Plots of a sum's error against its length. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/text.h"

#include "reports/growth.h"
#include "reports/html/parts.h"

enum { LEFT = 44, RIGHT = 276, TOP = 10, BOTTOM = 130, MOST_PLOTS = 24 };

/* Both axes are logarithmic. */
typedef struct axes {
    double first_k, last_k;
    int lowest, highest; /* powers of ten */
} axes;

static axes axes_for(growth_series series) {
    axes a = {log2((double)series.points[0]->k), log2((double)series.points[series.count - 1]->k),
              INT16_MAX, INT16_MIN};
    for (size_t i = 0; i < 2 * series.count; i++) {
        const case_result *point = series.points[i / 2];
        const double rms = i % 2 ? point->plain_error : sum_rms_error(&point->sums);
        if (rms > 0 && isfinite(rms)) {
            a.lowest = (int)fmin(a.lowest, floor(log10(rms)));
            a.highest = (int)fmax(a.highest, floor(log10(rms)) + 1);
        }
    }
    return a;
}

static double y_of(const axes *a, double power) {
    return BOTTOM - (BOTTOM - TOP) * fmax(power - a->lowest, 0) / (a->highest - a->lowest);
}

static void put_curves(markup page, growth_series series, const axes *a) {
    char *error_line = NULL;
    char *bias_line = NULL;
    char *plain_line = NULL;
    double labelled = -INFINITY;
    for (size_t i = 0; i < series.count; i++) {
        const case_result *point = series.points[i];
        const double x = LEFT + (RIGHT - LEFT) * (log2((double)point->k) - a->first_k) /
                                    fmax(a->last_k - a->first_k, 1e-9);
        text_append(&error_line, "%c%.0f %.0f", i ? 'L' : 'M', x,
                    y_of(a, log10(sum_rms_error(&point->sums))));
        text_append(&bias_line, "%c%.0f %.0f", i ? 'L' : 'M', x,
                    y_of(a, log10(fabs(sum_bias(&point->sums)))));
        if (point->plain_error > 0)
            text_append(&plain_line, "%c%.0f %.0f", plain_line ? 'L' : 'M', x,
                        y_of(a, log10(point->plain_error)));
        if (x - labelled >= 40) {
            put_label(page, x, BOTTOM + 15, "middle", text_format("%" PRId64, point->k));
            labelled = x;
        }
    }
    put_path(page, "error", error_line);
    put_path(page, "bias", bias_line);
    if (plain_line)
        put_path(page, "plain", plain_line);
}

typedef struct plot_list {
    markup page;
    int count;
} plot_list;

static void put_plot(growth_series series, void *context) {
    plot_list *list = context;
    markup page = list->page;
    const axes a = axes_for(series);
    if (a.highest <= a.lowest || list->count > MOST_PLOTS)
        return;
    if (list->count == MOST_PLOTS) {
        list->count++;
        put_tag(page, "p", "%s", "report.json has more, under growth.");
        return;
    }
    if (list->count++ == 0)
        put_heading(
            page, "growth", "Error against K, or the number of keys",
            "Solid: RMS error. Dashed: size of the bias. Dotted: RMS error of plain attention, "
            "with every step in the same type. All are relative to the exact results; what is "
            "below an axis is drawn on it.");
    tag_open(page, "figure");
    tag_open(page, "svg");
    put_attribute(page, "class", "%s", "plot");
    for (int power = a.lowest; power <= a.highest; power += 1 + (a.highest - a.lowest) / 6) {
        put_path(page, "rule", text_format("M%d %.0fH%d", LEFT, y_of(&a, power), RIGHT));
        put_label(page, LEFT - 6, y_of(&a, power) + 4, "end", text_format("1e%d", power));
    }
    put_curves(page, series, &a);
    tag_close(page);
    put_tag(page, "figcaption", "%s [%s]", series.points[0]->series, series.points[0]->kernel);
    tag_close(page);
}

void put_growth(markup page, const run_results *results) {
    plot_list list = {page, 0};
    visit_growth(results, put_plot, &list);
}
