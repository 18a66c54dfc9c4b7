/* One self-contained page with no scripts, and its first screen. */
#include <stdlib.h>

#include "common/util.h"
#include "reports/baseline.h"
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

static void put_worst(markup page, const run_results *results, const result_group *worst) {
    const case_result *lead = worst->members[0];
    const char *notes[] = {lead->harm.example, describe_accuracy(results, lead),
                           describe_passing_contract(results)};
    const char *small = lead->finding_count ? lead->findings[0].small_replay : NULL;
    put_tag(page, "b", "Fix first: %s", worst->key);
    for (int i = 0; i < COUNT_OF(notes); i++)
        if (notes[i])
            put_tag(page, "p", "%s%s", i ? "" : "Least extreme: ", notes[i]);
    if (small || lead->replay)
        put_tag(page, "pre", "%s", small ? small : lead->replay);
}

static void put_next_step(markup page, const run_results *results) {
    if (results_exit_status(results) == EXIT_PASSED)
        return;
    group_list groups = group_failures(results);
    const change *found = results->baseline ? results->baseline->changes : NULL;
    const change *end = results->baseline ? END_OF(found, results->baseline->count) : NULL;
    while (found != end && !found->fails)
        found++;
    open_with_class(page, "div", "next");
    if (groups.count)
        put_worst(page, results, groups.items);
    else if (found != end)
        put_tag(page, "b", "Fix first: %s, in %s [%s]", change_titles[found->kind],
                change_subject(found)->text, change_subject(found)->kernel);
    else if (results_unchecked(results))
        put_tag(page, "b", "Could not check: %s", results_unchecked(results));
    tag_close(page);
    groups_free(&groups);
}

static void put_banner(markup page, const run_results *results) {
    static const struct {
        const char *style, *advice;
    } outcomes[] = {[EXIT_PASSED] = {"pass", "nothing here blocks a merge"},
                    [EXIT_NONCONFORMING] = {"fail", "do not merge"},
                    [EXIT_UNCHECKED] = {"unchecked", "do not merge yet"}};
    char *counts = describe_counts(results);
    open_with_class(page, "h1", outcomes[results_exit_status(results)].style);
    put_text(page, "%s: %s ", results_outcome(results),
             outcomes[results_exit_status(results)].advice);
    put_tag(page, "small", "%s, on %s, in %.1f s", counts, results->facts.device, results->seconds);
    tag_close(page);
    put_next_step(page, results);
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
    if (results_unchecked(results) && results_exit_status(results) != EXIT_UNCHECKED) {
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
