/* How errors are distributed: over a run's realistic data, and for each tensor of a checkpoint. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "reports/html/plots.h"
#include "reports/html/table.h"

static bool has_realistic_data(const case_result *result) {
    char *data = value_in_case(result, "data");
    const bool realistic = result->tensor || !strcmp(data, "normal") || !strcmp(data, "heavy") ||
                           !strcmp(data, "outliers");
    free(data);
    return realistic && has_figures(result);
}

static char *kind_of_product(const case_result *result) {
    if (!has_sums(result) || !has_realistic_data(result))
        return NULL;
    char *format = format_label(result);
    char *out = value_in_case(result, "out");
    char *label =
        text_format("%s [%s] %s%s%s", result->op, result->kernel, format, *out ? " to " : "", out);
    free(out);
    free(format);
    return label;
}

static char *kind_of_cast(const case_result *result) {
    if (!result->loss_count || !has_realistic_data(result))
        return NULL;
    char *label = format_label(result);
    char *rule = value_in_case(result, "rule");
    text_append(&label, "%s%s", *rule ? " " : "", rule);
    free(rule);
    return label;
}

static void put_product_errors(markup page, const result_group *group) {
    sum_errors total = {0};
    double worst = 0;
    for (size_t i = 0; i < group->count; i++) {
        sum_errors_add(&total, &group->members[i]->sums);
        worst = fmax(worst, sum_rms_error(&group->members[i]->sums));
    }
    put_histogram(page, (histogram){total.ulps, sum_bin_names, SUM_BINS}, NULL);
    put_tag(page, "figcaption", "%s: %zu case%s, rms error up to %.2g, at most %.3g ULP",
            group->key, group->count, group->count == 1 ? "" : "s", worst, total.most_ulps);
}

static void put_cast_losses(markup page, const result_group *group) {
    quantization_loss total = {0};
    for (size_t i = 0; i < group->count; i++)
        add_loss(&total, &group->members[i]->losses[0]);
    put_histogram(page, (histogram){total.ulps, loss_bin_names, LOSS_BINS}, NULL);
    put_tag(page, "figcaption", "%s: %zu case%s, %.3g%% saturated, %.3g%% flushed", group->key,
            group->count, group->count == 1 ? "" : "s", 100 * loss_share(&total, total.saturated),
            100 * loss_share(&total, total.flushed));
}

static void put_figures(markup page, group_list *groups, const char *title,
                        void (*put_plot)(markup, const result_group *)) {
    enum { SHOWN = 8, MOST = 200 };
    largest_groups_first(groups);
    if (groups->count)
        put_tag(page, "h3", "%s", title);
    for (size_t i = 0; i < groups->count && i < MOST; i++) {
        if (i == SHOWN) {
            tag_open(page, "details");
            put_tag(page, "summary", "%zu more",
                    (groups->count < MOST ? groups->count : MOST) - SHOWN);
        }
        tag_open(page, "figure");
        put_plot(page, &groups->items[i]);
        tag_close(page);
    }
    if (groups->count > SHOWN)
        tag_close(page);
    groups_free(groups);
}

void put_distributions(markup page, const run_results *results) {
    group_list products = group_results(results, kind_of_product);
    group_list casts = group_results(results, kind_of_cast);
    if (products.count + casts.count)
        put_heading(page, "distributions", "Error distributions",
                    "On normal, heavy-tailed and real data. A bar is the share of elements with "
                    "that error in ULPs, "
                    "and the line is the tail: the share with at least that error.");
    put_figures(page, &products, "Products, against their exact sums", put_product_errors);
    put_figures(page, &casts, "Casts: the loss of the format and rule, whatever the kernel",
                put_cast_losses);
}

static char *from_a_file(const case_result *result) {
    return result->tensor && has_figures(result) && (result->loss_count || has_sums(result))
               ? text_copy(has_sums(result) ? "Products: the kernel's SQNR against the exact sums"
                                            : "Casts: SQNR of the quantized tensor")
               : NULL;
}

static char *tensor_name(const case_result *result) {
    return text_copy(result->tensor);
}

/* All that sets the case apart from others on its tensor, with usual values left out. */
static char *recipe_label(const case_result *result) {
    static const char *const keys[][2] = {
        {"rule", ""},         {"axis", "row"}, {"block", "1x16"},         {"levels", "2"},
        {"amax", "computed"}, {"pow2", "off"}, {"convention", "default"}, {"out", ""},
        {"fast", "off"}};
    char *label = format_label(result);
    if (strcmp(result->op, "cast") != 0 && strcmp(result->op, "nvfp4_cast") != 0)
        text_append(&label, "\n%s", result->op);
    for (int i = 0; i < COUNT_OF(keys); i++) {
        char *value = value_in_case(result, keys[i][0]);
        if (*value && strcmp(value, keys[i][1]) != 0)
            text_append(&label, "\n%s=%s", keys[i][0], value);
        free(value);
    }
    if (has_sums(result))
        text_append(&label, "\n[%s]", result->kernel);
    return label;
}

static square_sums energy_of(const case_result *result) {
    return has_sums(result) ? result->sums.energy : result->losses[0].energy;
}

static void put_quality(markup page, const result_group *cell, const result_group *row) {
    const case_result *result = cell->members[0];
    bool is_best = true;
    for (size_t i = 0; is_best && i < row->count; i++)
        is_best = !(sqnr(energy_of(row->members[i])) > sqnr(energy_of(result)));
    open_with_class(page, "td", is_best ? "best" : "other");
    if (!has_sums(result))
        put_attribute(page, "title", "%.3g%% saturated, %.3g%% flushed",
                      100 * loss_share(result->losses, result->losses[0].saturated),
                      100 * loss_share(result->losses, result->losses[0].flushed));
    put_sqnr(page, energy_of(result));
    if (result->loss_count > 1) {
        put_text(page, "%s", " / ");
        put_sqnr(page, result->losses[1].energy);
    }
    tag_close(page);
}

void put_checkpoint(markup page, const run_results *results) {
    static const cross_table table = {"grid", tensor_name, recipe_label, 2000, 32, put_quality};
    group_list kinds = group_results(results, from_a_file);
    if (kinds.count)
        put_heading(page, "tensors", "Formats and rules on each tensor",
                    "In dB, row-wise / column-wise, with each tensor's best in green. Point at a "
                    "cell for the shares saturated and flushed.");
    for (size_t i = 0; i < kinds.count; i++) {
        put_tag(page, "h3", "%s", kinds.items[i].key);
        put_cross_table(page, &kinds.items[i], &table);
    }
    groups_free(&kinds);
}
