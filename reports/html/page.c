/* One self-contained page with no scripts, and its first screen. */
#include <stdlib.h>

#include "common/util.h"
#include "reports/console.h"
#include "reports/failure_groups.h"
#include "reports/files.h"
#include "reports/html/parts.h"

/* style.css, embedded by the build. */
extern const char *const report_style_texts[];

static void put_head(markup page, const run_results *results) {
    put_raw(page, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
                  "<meta name=\"viewport\" content=\"width=device-width\">");
    put_tag(page, "title", "mxcheck: %s", results_outcome(results));
    put_raw(page, "<style>");
    put_raw(page, report_style_texts[0]);
    put_raw(page, "</style></head><body>\n");
}

static void put_worst(markup page, const run_results *results) {
    group_list groups = group_failures(results);
    if (groups.count) {
        const case_result *lead = groups.items->members[0];
        const char *notes[] = {lead->harm.example, describe_accuracy(results, lead),
                               describe_passing_contract(results)};
        tag_open(page, "p");
        put_tag(page, "b", "Worst: %s", groups.items->key);
        tag_close(page);
        for (int i = 0; i < COUNT_OF(notes); i++)
            if (notes[i])
                put_tag(page, "p", "%s%s", i ? "" : "Least extreme: ", notes[i]);
    }
    groups_free(&groups);
}

static void put_banner(markup page, const run_results *results) {
    static const char *const classes[] = {
        [EXIT_PASSED] = "pass", [EXIT_NONCONFORMING] = "fail", [EXIT_UNCHECKED] = "unchecked"};
    char *counts = describe_counts(results);
    open_with_class(page, "h1", classes[results_exit_status(results)]);
    put_text(page, "%s: %s ", results_outcome(results), counts);
    put_tag(page, "small", "on %s, in %.1f s", results->facts.device, results->seconds);
    tag_close(page);
    put_worst(page, results);
    const char *accumulators = results_accumulators(results);
    if (accumulators)
        put_tag(page, "p", "Accumulator: %s", accumulators);
    if (results->hunt.seconds > 0)
        put_tag(page, "p", "Hunt: %s", describe_hunt(&results->hunt));
    free(counts);
}

static void put_reason(markup page, const result_group *group) {
    tag_open(page, "li");
    put_attribute(page, "title", "such as %s [%s]", group->members[0]->text,
                  group->members[0]->kernel);
    put_tag(page, "b", "%zu case%s: ", group->count, group->count > 1 ? "s" : "");
    put_text(page, "%s", group->key);
    tag_close(page);
}

static void put_untested(markup page, const run_results *results) {
    enum { ON_FIRST_SCREEN = 5, MOST_REASONS = 100 };
    group_list groups = group_results(results, untested_reason);
    largest_groups_first(&groups);
    put_heading(page, "untested", "Not tested", NULL);
    tag_open(page, "ul");
    if (results_unchecked(results)) {
        tag_open(page, "li");
        put_tag(page, "b", "Could not check: %s", results_unchecked(results));
        tag_close(page);
    }
    for (size_t i = 0; i < groups.count && i < ON_FIRST_SCREEN; i++)
        put_reason(page, &groups.items[i]);
    put_tag(page, "li", "Left out: %s",
            results->facts.left_out ? results->facts.left_out : "nothing");
    tag_close(page);
    if (groups.count > ON_FIRST_SCREEN) {
        tag_open(page, "details");
        put_tag(page, "summary", "other reasons: %zu", groups.count - ON_FIRST_SCREEN);
        tag_open(page, "ul");
        for (size_t i = ON_FIRST_SCREEN; i < groups.count && i < MOST_REASONS; i++)
            put_reason(page, &groups.items[i]);
        tag_close(page);
        tag_close(page);
    }
    groups_free(&groups);
}

static void put_facts(markup page, const run_results *results) {
    const fact_list list = list_facts(&results->facts);
    put_heading(page, "run", "The run", NULL);
    tag_open(page, "dl");
    for (int i = 0; i < LISTED_FACTS; i++) {
        put_tag(page, "dt", "%s", list.names[i]);
        put_tag(page, "dd", "%s", list.values[i]);
    }
    tag_close(page);
}

void write_html(FILE *stream, const run_results *results) {
    static html_section *const sections[] = {put_changes, put_failures,      put_coverage,
                                             put_sizes,   put_distributions, put_checkpoint,
                                             put_growth,  put_cases};
    markup page = markup_start(stream);
    put_head(page, results);
    put_banner(page, results);
    put_raw(page, "<div class=\"columns\"><div>");
    put_untested(page, results);
    put_raw(page, "</div><div>");
    put_facts(page, results);
    put_raw(page, "</div></div>\n");
    for (int i = 0; i < COUNT_OF(sections); i++)
        sections[i](page, results);
    put_raw(page, "</body></html>\n");
    xmlFreeTextWriter(page);
}
