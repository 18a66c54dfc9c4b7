/* What went wrong: failures by cause, and changes from the baseline. */
#include <stdlib.h>

#include "common/util.h"
#include "reports/baseline.h"
#include "reports/console.h"
#include "reports/failure_groups.h"
#include "reports/html/parts.h"
#include "reports/html/plots.h"

enum { OPEN_GROUPS = 3, MOST_GROUPS = 100, SHOWN_IN_FULL = 3 };

static void open_details(markup page, bool open) {
    tag_open(page, "details");
    if (open)
        put_attribute(page, "open", "%s", "open");
}

static void put_failure(markup page, const case_result *result, bool open) {
    char *details = describe_failure(result);
    open_details(page, open);
    tag_open(page, "summary");
    put_tag(page, "code", "%s", result->text);
    tag_close(page);
    put_tag(page, "pre", "%s", details);
    tag_open(page, "div");
    for (int i = 0; i < result->output_count; i++)
        put_error_map(page, &result->outputs[i]);
    tag_close(page);
    tag_close(page);
    free(details);
}

static void open_group(markup page, size_t count, const char *title, bool fails, bool open) {
    open_details(page, open);
    tag_open(page, "summary");
    open_with_class(page, "b", fails ? "fail" : "note");
    put_text(page, "%zu case%s: ", count, count > 1 ? "s" : "");
    tag_close(page);
    put_text(page, "%s", title);
    tag_close(page);
}

static void put_groups(markup page, group_list *groups, bool fail) {
    for (size_t i = 0; i < groups->count && i < MOST_GROUPS; i++) {
        const result_group *group = &groups->items[i];
        open_group(page, group->count, group->key, fail,
                   fail && i < OPEN_GROUPS && groups->count <= OPEN_GROUPS);
        for (size_t member = 0; member < group->count && member < SHOWN_IN_FULL; member++)
            put_failure(page, group->members[member], member == 0);
        put_remaining(page, group, SHOWN_IN_FULL);
        tag_close(page);
    }
    if (groups->count > MOST_GROUPS)
        put_tag(page, "p", "%zu more kinds are among the cases below, and in report.json.",
                groups->count - MOST_GROUPS);
    groups_free(groups);
}

void put_failures(markup page, const run_results *results) {
    group_list failures = group_failures(results);
    if (failures.count)
        put_heading(page, "failures", "Failures, the worst first",
                    "A map shows in red where a tensor has wrong elements.");
    put_groups(page, &failures, true);
    group_list expected = group_results(results, known_reason);
    largest_groups_first(&expected);
    if (expected.count)
        put_heading(page, "expected", "Expected failures", NULL);
    put_groups(page, &expected, false);
}

static void put_change(markup page, const change *found) {
    char *details = describe_change(found);
    put_tag(page, "pre", "%s [%s]\n%s", change_subject(found)->text, change_subject(found)->kernel,
            details);
    free(details);
    if (!found->before || !found->after || !has_sums(found->before) || !has_sums(found->after))
        return;
    tag_open(page, "figure");
    put_histogram(page, (histogram){found->after->sums.ulps, sum_bin_names, SUM_BINS},
                  found->before->sums.ulps);
    put_tag(page, "figcaption", "%s",
            "share of outputs by error in ULPs: the baseline in grey, this run in blue");
    tag_close(page);
}

static void put_changes_of(markup page, const comparison *c, change_kind kind) {
    enum { CHANGES_IN_FULL = 10 };
    const bool fails = kind_fails(c, kind);
    result_group all = {NULL, 0, xcalloc(c->kinds[kind], sizeof(const case_result *))};
    open_group(page, c->kinds[kind], change_titles[kind], fails,
               fails && kind != CHANGE_NEW_FAILURE && c->kinds[kind] <= SHOWN_IN_FULL);
    for (const change *found = c->changes; found != END_OF(c->changes, c->count); found++) {
        if (found->kind != kind)
            continue;
        if (all.count < CHANGES_IN_FULL)
            put_change(page, found);
        all.members[all.count++] = change_subject(found);
    }
    put_remaining(page, &all, CHANGES_IN_FULL);
    tag_close(page);
    free((void *)all.members);
}

void put_changes(markup page, const run_results *results) {
    const comparison *c = results->baseline;
    if (!c)
        return;
    put_heading(page, "baseline", "Against the baseline", NULL);
    put_tag(page, "p", "%s, from %s. The rms error may grow %g times. %s", c->file,
            c->earlier.facts.device, c->limits.rms_ratio, c->count ? "" : "Nothing has changed.");
    for (change_kind kind = 0; kind < CHANGE_KINDS; kind++)
        if (c->kinds[kind])
            put_changes_of(page, c, kind);
}
