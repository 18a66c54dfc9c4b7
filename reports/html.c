/* One self-contained page with no scripts. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/text.h"
#include "reports/console.h"
#include "reports/files.h"
#include "reports/html_parts.h"

static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
    "<meta name=\"viewport\" content=\"width=device-width\"><title>mxcheck report</title><style>"
    "body{font:14px system-ui,sans-serif;margin:2em;color:#1c2128;background:#fff}"
    "h1{padding:.5em .7em;color:#fff;border-radius:6px;background:#9a6700}"
    "h1.pass{background:#1a7f37}h1.fail{background:#cf222e}"
    "dl{display:grid;grid-template-columns:max-content auto;gap:.2em 1em}dd{margin:0}"
    "dt{color:#59636e}pre{background:#f6f8fa;padding:.7em;white-space:pre-wrap;overflow-wrap:"
    "anywhere}"
    "table{border-collapse:collapse;width:100%}thead{position:sticky;top:0;background:#f6f8fa}"
    "td,th{padding:.25em .6em;border-bottom:1px solid #d1d9e0;text-align:right}"
    "td{white-space:nowrap}td:nth-child(-n+3),th:nth-child(-n+3){text-align:left}"
    "td:nth-child(2),summary{font:12px ui-monospace,monospace;white-space:normal;"
    "overflow-wrap:anywhere}td.pass{color:#1a7f37}td.unsupported{color:#9a6700}"
    "td.fail,td.error{color:#cf222e;font-weight:bold}"
    "svg{width:70px;height:20px;vertical-align:middle;fill:none;stroke:#0969da;stroke-width:8;"
    "background:#f6f8fa}svg.wrong{stroke:#cf222e}"
    "td.words,th.words,td:nth-child(3){text-align:left;white-space:normal}"
    "figure{display:inline-block;width:330px;margin:0 1em 1em 0;vertical-align:top}"
    "figcaption{font:11px ui-monospace,monospace;overflow-wrap:anywhere}"
    "svg.plot{width:330px;height:152px;stroke-width:2}.rule{stroke:#d1d9e0;stroke-width:1}"
    ".bias{stroke:#bc4c00;stroke-dasharray:4}text{fill:#59636e;stroke:none;font-size:11px}"
    "</style></head><body>\n";

static const char table_head[] =
    "<h2>Casts and layouts</h2><p><b>Kernel error</b> compares the kernel with the reference, and "
    "decides the "
    "verdict. <b>Quantization loss</b> compares the reference with the input, and is the same for "
    "every kernel. Point at a histogram for its counts.</p>\n"
    "<table><thead><tr><th rowspan=\"2\">Verdict</th><th rowspan=\"2\">Case</th>"
    "<th rowspan=\"2\">Kernel</th><th colspan=\"3\" style=\"text-align:center\">Kernel error</th>"
    "<th colspan=\"4\" style=\"text-align:center\">Quantization loss</th></tr>"
    "<tr><th>ULPs</th><th>Wrong</th><th>SQNR dB</th><th>ULPs</th><th>SQNR dB</th><th>Saturated</th>"
    "<th>Flushed</th></tr></thead>\n";

static void put_fact(markup page, const char *name, const char *value) {
    put_tag(page, "dt", "%s", name);
    put_tag(page, "dd", "%s", value);
}

static void put_summary(markup page, const run_results *results) {
    static const char *const classes[] = {
        [EXIT_PASSED] = "pass", [EXIT_NONCONFORMING] = "fail", [EXIT_UNCHECKED] = "unchecked"};
    char *counts = describe_counts(results);
    tag_open(page, "h1");
    put_attribute(page, "class", "%s", classes[results_exit_status(results)]);
    put_text(page, "%s: %s", results_outcome(results), counts);
    tag_close(page);
    free(counts);
    tag_open(page, "dl");
    if (results->unchecked)
        put_fact(page, "Not checked", results->unchecked);
    put_fact(page, "Device", results->device);
    put_fact(page, "Software", results->device_software);
    put_fact(page, "Checked by", results->generator);
    put_fact(page, "Command", results->command);
    put_tag(page, "dt", "%s", "Seed");
    put_tag(page, "dd", "%" PRIu64, results->seed);
    put_tag(page, "dt", "%s", "Time");
    put_tag(page, "dd", "%.1f s", results->seconds);
    tag_close(page);
}

static void put_failures(markup page, const run_results *results) {
    enum { OPEN_AT_FIRST = 5 };
    int shown = 0;
    for (size_t i = 0; i < results->count; i++) {
        const case_result *result = &results->cases[i];
        if (result->verdict != VERDICT_FAIL && result->verdict != VERDICT_ERROR)
            continue;
        if (shown == 0)
            put_tag(page, "h2", "%s", "Failures");
        char *details = describe_failure(result);
        tag_open(page, "details");
        if (shown++ < OPEN_AT_FIRST)
            put_attribute(page, "open", "%s", "open");
        put_tag(page, "summary", "%s [%s]", result->text, result->kernel);
        put_tag(page, "pre", "%s", details);
        tag_close(page);
        free(details);
    }
}

static void put_sqnr(markup page, square_sums energy) {
    const double decibels = sqnr(energy);
    if (isnan(decibels))
        put_text(page, "%s", "-");
    else if (isinf(decibels) && decibels > 0)
        put_text(page, "%s", "exact");
    else
        put_text(page, "%.1f", decibels);
}

static void put_kernel_error(markup page, const case_result *result) {
    int64_t bins[ERROR_BINS] = {0};
    for (int i = 0; i < result->output_count; i++)
        for (int bin = 0; bin < ERROR_BINS; bin++)
            bins[bin] += result->outputs[i].ulps[bin];
    const int64_t wrong = histogram_total(bins + 1, ERROR_BINS - 1);
    tag_open(page, "td");
    put_histogram(page, bins, error_bin_names, ERROR_BINS, wrong > 0);
    tag_close(page);
    put_tag(page, "td", "%" PRId64, wrong);
    tag_open(page, "td");
    put_sqnr(page, result->kernel_energy);
    tag_close(page);
}

/* With both axes, each cell has the row-wise figure above the column-wise one. */
static void put_losses(markup page, const case_result *result) {
    enum { HISTOGRAM, SQNR, SATURATED, FLUSHED, COLUMNS };
    for (int column = 0; column < COLUMNS; column++) {
        tag_open(page, "td");
        for (int i = 0; i < result->loss_count; i++) {
            const quantization_loss *loss = &result->losses[i];
            if (i > 0)
                put_raw(page, "<br>");
            if (column == HISTOGRAM)
                put_histogram(page, loss->ulps, loss_bin_names, LOSS_BINS, false);
            else if (column == SQNR)
                put_sqnr(page, loss->energy);
            else
                put_text(page, "%.3g%%",
                         100 *
                             loss_share(loss, column == FLUSHED ? loss->flushed : loss->saturated));
        }
        tag_close(page);
    }
}

static void put_cast_figures(markup page, const case_result *result) {
    put_kernel_error(page, result);
    put_losses(page, result);
}

void write_html(FILE *stream, const run_results *results) {
    static const case_table cast_table = {false, table_head, 7, put_cast_figures};
    markup page = markup_start(stream);
    put_raw(page, page_head);
    put_summary(page, results);
    put_failures(page, results);
    put_growth(page, results);
    put_case_table(page, results, &product_table);
    put_case_table(page, results, &cast_table);
    put_raw(page, "</body></html>\n");
    xmlFreeTextWriter(page);
}
