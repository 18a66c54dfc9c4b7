/* A summary for a pull-request comment. Its limits keep it under GitHub's 65,536 characters. */
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "common/util.h"
#include "reports/baseline.h"
#include "reports/console.h"
#include "reports/failure_groups.h"
#include "reports/files.h"
#include "reports/size_coverage.h"

enum { MOST_ITEMS = 8, CHANGES_OF_A_KIND = 2, LONGEST_NAME = 300, LONGEST_COMMAND = 900 };

/* All outside text goes in a code span, where markup, links and @mentions have no effect. */
static void put_code(FILE *stream, const char *text, size_t longest) {
    char *cut = text_format("%.*s%s", (int)longest, text, strlen(text) > longest ? "..." : "");
    char *shown = text_printable(cut);
    size_t ticks = 0;
    for (const char *at = shown; (at = strchr(at, '`')); at += strspn(at, "`"))
        ticks = strspn(at, "`") > ticks ? strspn(at, "`") : ticks;
    for (int side = 0; side < 2; side++) {
        if (side)
            fprintf(stream, ticks || !*shown ? " %s " : "%s", shown);
        for (size_t i = 0; i <= ticks; i++)
            fputc('`', stream);
    }
    free(shown);
    free(cut);
}

static void put_line(FILE *stream, const char *lead, const char *text, size_t longest) {
    fputs(lead, stream);
    put_code(stream, text, longest);
    fputc('\n', stream);
}

/* Part of a command would be worse than none. */
static void put_replay(FILE *stream, const case_result *result) {
    if (strlen(result->replay) <= LONGEST_COMMAND)
        put_line(stream, "  - replay: ", result->replay, LONGEST_COMMAND);
}

static void put_groups(FILE *stream, const run_results *results, const char *heading,
                       group_key *key) {
    group_list groups = group_results(results, key);
    largest_groups_first(&groups);
    if (groups.count && heading)
        fprintf(stream, "\n#### %s\n\n", heading);
    for (size_t i = 0; i < groups.count && i < MOST_ITEMS; i++) {
        fprintf(stream, "- %zu case%s: ", groups.items[i].count,
                groups.items[i].count > 1 ? "s" : "");
        put_line(stream, "", groups.items[i].key, LONGEST_NAME);
    }
    if (groups.count > MOST_ITEMS)
        fprintf(stream, "- and %zu more kinds, in the full report\n", groups.count - MOST_ITEMS);
    groups_free(&groups);
}

static void put_failures(FILE *stream, const run_results *results) {
    enum { MOST_FAILURES = 5 };
    group_list groups = group_failures(results);
    if (groups.count)
        fputs("\n#### Failures, the worst first\n\n", stream);
    for (size_t i = 0; i < groups.count && i < MOST_FAILURES; i++) {
        const case_result *lead = groups.items[i].members[0];
        const char *accuracy = i == 0 ? describe_accuracy(results, lead) : NULL;
        fprintf(stream, "- %zu case%s: ", groups.items[i].count,
                groups.items[i].count > 1 ? "s" : "");
        put_line(stream, "", groups.items[i].key, LONGEST_NAME);
        if (lead->harm.example)
            put_line(stream, "  - least extreme: ", lead->harm.example, LONGEST_NAME);
        if (accuracy)
            fprintf(stream, "  - %s\n", accuracy);
        put_replay(stream, lead);
    }
    if (groups.count > MOST_FAILURES)
        fprintf(stream, "- and %zu more kinds, in the full report\n", groups.count - MOST_FAILURES);
    groups_free(&groups);
    const char *contract = describe_passing_contract(results);
    if (contract)
        put_line(stream, "\n", contract, LONGEST_COMMAND);
}

static void put_examples(FILE *stream, const comparison *c, change_kind kind) {
    int shown = 0;
    for (const change *found = c->changes;
         found != END_OF(c->changes, c->count) && shown < CHANGES_OF_A_KIND; found++) {
        if (found->kind != kind)
            continue;
        shown++;
        fputs("  - ", stream);
        put_code(stream, change_subject(found)->text, LONGEST_NAME);
        if (kind == CHANGE_LESS_ACCURATE)
            fprintf(stream, ", rms error from %.3g to %.3g,", sum_rms_error(&found->before->sums),
                    sum_rms_error(&found->after->sums));
        put_line(stream, " on ", change_subject(found)->kernel, LONGEST_NAME);
    }
}

static void put_changes(FILE *stream, const comparison *c) {
    fprintf(stream, "\n#### Against the baseline\n\n%s", c->count ? "" : "No change.\n");
    for (change_kind kind = 0; kind < CHANGE_KINDS; kind++) {
        const char *stress = kind_fails(c, kind) ? "**" : "";
        if (c->kinds[kind])
            fprintf(stream, "- %s%zu: %s%s\n", stress, c->kinds[kind], change_titles[kind], stress);
        if (kind_fails(c, kind))
            put_examples(stream, c, kind);
    }
}

void write_markdown(FILE *stream, const run_results *results) {
    char *counts = describe_counts(results);
    fprintf(stream, "### mxcheck: %s\n\n%s, on ", results_outcome(results), counts);
    free(counts);
    put_line(stream, "", results->facts.device, LONGEST_NAME);
    const char *accumulators = results_accumulators(results);
    if (accumulators)
        put_line(stream, "\nAccumulator: ", accumulators, LONGEST_COMMAND);
    if (results->hunt.seconds > 0)
        fprintf(stream, "\nHunt: %s\n", describe_hunt(&results->hunt));
    put_failures(stream, results);
    if (results->baseline)
        put_changes(stream, results->baseline);
    put_groups(stream, results, "Expected failures", known_reason);
    fputs("\n#### Not tested\n\n", stream);
    if (results_unchecked(results))
        put_line(stream, "- **could not check:** ", results_unchecked(results),
                 3 * (size_t)LONGEST_COMMAND);
    put_line(stream, "- left out: ", results->facts.left_out ? results->facts.left_out : "nothing",
             LONGEST_COMMAND);
    put_groups(stream, results, NULL, untested_reason);
    char *missed = describe_missed_sizes(results);
    char *rest = missed;
    for (int i = 0; *rest && i < MOST_ITEMS; i++)
        put_line(stream, "- ", strsep(&rest, "\n"), LONGEST_COMMAND);
    free(missed);
    const fact_list list = list_facts(&results->facts);
    fputs("\n<details><summary>The run</summary>\n\n", stream);
    for (int i = 0; i < LISTED_FACTS; i++) {
        fprintf(stream, "- %s: ", list.names[i]);
        put_line(stream, "", list.values[i], LONGEST_COMMAND);
    }
    fputs("\n</details>\n", stream);
}
