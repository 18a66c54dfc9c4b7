#include "reports/console.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "common/util.h"
#include "reports/baseline.h"
#include "reports/grouping.h"
#include "reports/size_coverage.h"

enum { FAILURES_SHOWN_IN_FULL = 20, REASONS_SHOWN = 16 };

static FILE *redirected;

FILE *console_stream(void) {
    return redirected ? redirected : stdout;
}

void console_redirect(FILE *stream) {
    redirected = stream;
}

static void describe_output(char **text, const output_errors *output) {
    if (!wrong_count(output))
        return;
    text_append(text, "  %s: %" PRId64 " of %" PRId64 " wrong\n", output->name, wrong_count(output),
                histogram_total(output->ulps, ERROR_BINS));
    for (int i = 0; i < output->mismatch_count; i++) {
        const mismatch *wrong = &output->mismatches[i];
        text_append(text, "    %s: expected %s, actual %s%s%s\n      input: %s\n", wrong->where,
                    wrong->expected, wrong->actual, wrong->hint ? ", " : "",
                    wrong->hint ? wrong->hint : "", wrong->input);
    }
}

char *describe_checks(const case_result *result) {
    const sum_errors *sums = &result->sums;
    const int64_t elements = sums->checked[CHECK_EXACT] + sums->checked[CHECK_BOUND];
    char *text = text_copy(elements ? "" : "no elements");
    for (int check = 0; check < SUM_CHECKS; check++)
        if (sums->checked[check])
            text_append(&text, "%s%s %.3g%%", *text ? ", " : "", sum_check_names[check],
                        100 * (double)sums->checked[check] / (double)elements);
    text_append(&text, " (%s)", result->accumulator);
    if (sums->block_outputs)
        text_append(&text, "; %.3g%% of outputs had more than one answer",
                    100 * ambiguous_share(sums));
    return text;
}

char *describe_failure(const case_result *result) {
    char *text = text_copy("");
    if (result->reason)
        text_append(&text, "  %s\n", result->reason);
    if (result->known)
        text_append(&text, "  listed as a known failure: %s\n", result->known);
    if (result->known && is_failure(result) &&
        !(result->reason && strcmp(result->reason, UNEXPECTED_PASS) == 0))
        text_append(&text, "  but its verdict or its cause is not the one listed\n");
    for (int i = 0; i < result->output_count; i++)
        describe_output(&text, &result->outputs[i]);
    for (int i = 0; i < result->finding_count; i++)
        if (!result->reason || strcmp(result->reason, result->findings[i].text) != 0)
            text_append(&text, "  diagnosis: %s\n", result->findings[i].text);
    text_append(&text, "  replay: %s\n", result->replay);
    for (int i = 0; i < result->finding_count; i++)
        if (result->findings[i].small_replay)
            text_append(&text, "  shrunk: %s\n", result->findings[i].small_replay);
    return text;
}

char *describe_counts(const run_results *results) {
    char *text =
        text_format("%zu passed, %zu failed, %zu errors, %zu unsupported",
                    results->verdicts[VERDICT_PASS], results->verdicts[VERDICT_FAIL],
                    results->verdicts[VERDICT_ERROR], results->verdicts[VERDICT_UNSUPPORTED]);
    if (results->verdicts[VERDICT_EXPECTED_FAILURE])
        text_append(&text, ", %zu failed as expected", results->verdicts[VERDICT_EXPECTED_FAILURE]);
    if (results->baseline)
        text_append(&text, "; %zu worse than the baseline", results->baseline->regressions);
    if (results->facts.shards > 1)
        text_append(&text, "; only shard %" PRId64 " of %" PRId64, results->facts.shard,
                    results->facts.shards);
    if (!results->complete)
        text_append(&text, "; incomplete");
    return text;
}

const char *describe_hunt(const hunt_totals *hunt) {
    const int64_t checked = hunt->sieved + hunt->judged;
    char *text = text_format("%" PRId64 " cases in %.1f s (%.0f a second), %" PRId64
                             " of them sieved; %" PRId64 " failed",
                             checked, hunt->seconds, (double)checked / hunt->seconds, hunt->sieved,
                             hunt->failed);
    if (hunt->set_aside)
        text_append(&text, ", and %" PRId64 " more seemed to", hunt->set_aside);
    if (hunt->declined)
        text_append(&text, "; %" PRId64 " declined", hunt->declined);
    if (hunt->paths > 1)
        text_append(&text, "; %" PRId64 " paths", hunt->paths);
    text_append(&text, "; seed %" PRId64, hunt->seed);
    return text_intern(text);
}

void console_case(const run_results *results, bool verbose) {
    static const char *const labels[VERDICT_COUNT] = {"pass", "FAIL", "unsupported", "ERROR",
                                                      "expected failure"};
    const case_result *result = &results->cases[results->count - 1];
    const bool failed = is_failure(result);
    if (!failed && !verbose)
        return;
    progress_clear();
    say("%s %s [%s%s%s]", labels[result->verdict], result->text, result->kernel,
        result->path ? ", " : "", result->path ? result->path : "");
    if (verbose)
        say(" %.3f s", result->seconds);
    say_line("");
    if (failed && (verbose || failure_count(results) <= FAILURES_SHOWN_IN_FULL)) {
        char *details = describe_failure(result);
        fputs(details, console_stream());
        free(details);
    } else if (result->verdict == VERDICT_UNSUPPORTED) {
        say("  %s\n", result->reason);
    } else if (result->draws) {
        say("  %" PRId64 " draws; frequencies within %.0f%% of their limits\n", result->draws,
            100 * result->draw_limit_used);
    } else if (has_sums(result)) {
        char *checks = describe_checks(result);
        say("  %s; rms error %.2g, bias %.2g, %.2g%% of the bound\n", checks,
            sum_rms_error(&result->sums), sum_bias(&result->sums), 100 * result->sums.bound_used);
        free(checks);
    }
    fflush(console_stream());
}

void console_reproduction(const char *kernel, const finding *cause) {
    char *name = text_printable(kernel);
    progress_clear();
    say("shrunk [%s]: %s\n  to %s\n  %s %s\n", name,
        cause->is_cause ? cause->text : "a failure with no one known cause", cause->small_case,
        cause->small_file ? "in" : "replay:",
        cause->small_file ? cause->small_file : cause->small_replay);
    free(name);
}

static void print_causes(const run_results *results) {
    const char *texts[REASONS_SHOWN];
    size_t counts[REASONS_SHOWN] = {0};
    int kinds = 0;
    for (size_t i = 0; i < results->count * MAX_FINDINGS; i++) {
        const finding *found = &results->cases[i / MAX_FINDINGS].findings[i % MAX_FINDINGS];
        int kind = 0;
        while (found->is_cause && kind < kinds &&
               !is_same_but_for_figures(texts[kind], found->text))
            kind++;
        if (!found->is_cause || kind == REASONS_SHOWN)
            continue;
        texts[kind] = found->text;
        kinds += kind == kinds;
        counts[kind]++;
    }
    for (int kind = 0; kind < kinds; kind++)
        say("cause (%zu): %s\n", counts[kind], texts[kind]);
}

static void print_groups(const run_results *results, const char *label, group_key *key) {
    group_list groups = group_results(results, key);
    size_t others = 0;
    for (size_t i = 0; i < groups.count; i++)
        if (i < REASONS_SHOWN)
            say("%s (%zu): %s\n  first: %s\n", label, groups.items[i].count, groups.items[i].key,
                groups.items[i].members[0]->text);
        else
            others += groups.items[i].count;
    if (others)
        say("%s (%zu): other reasons\n", label, others);
    groups_free(&groups);
}

static char *reason_declined(const case_result *result) {
    return result->verdict == VERDICT_UNSUPPORTED ? text_copy(result->reason) : NULL;
}

/* Failures have been printed as they came. */
static void print_changes(const comparison *c) {
    enum { SHOWN_OF_A_KIND = 5 };
    int shown[CHANGE_KINDS] = {0};
    for (const change *found = c->changes; found != END_OF(c->changes, c->count); found++) {
        if (!found->fails || found->kind == CHANGE_NEW_FAILURE ||
            shown[found->kind]++ >= SHOWN_OF_A_KIND)
            continue;
        char *details = describe_change(found);
        say("REGRESSION %s [%s]\n%s", change_subject(found)->text, change_subject(found)->kernel,
            details);
        free(details);
    }
    for (int kind = 0; kind < CHANGE_KINDS; kind++)
        if (c->kinds[kind])
            say("baseline (%zu): %s\n", c->kinds[kind], change_titles[kind]);
}

static void print_levels(const run_results *results) {
    enum { LEVELS = 5 };
    for (int level = 0; level < LEVELS; level++) {
        size_t passed = 0;
        size_t count = 0;
        double seconds = 0;
        for (const case_result *r = results->cases; r != END_OF(results->cases, results->count);
             r++) {
            if (r->level != level)
                continue;
            count++;
            passed += r->verdict == VERDICT_PASS;
            seconds += r->seconds;
        }
        if (count)
            say("L%d: %zu of %zu cases passed in %.1f s\n", level, passed, count, seconds);
    }
}

void console_summary(const run_results *results) {
    progress_clear();
    if (failure_count(results) > FAILURES_SHOWN_IN_FULL)
        say_line("The report, or --verbose, has the details of every failure.");
    if (results->baseline)
        print_changes(results->baseline);
    print_groups(results, "unsupported", reason_declined);
    print_groups(results, "expected failure", known_reason);
    print_causes(results);
    char *missed = describe_missed_sizes(results);
    say("%s", missed);
    free(missed);
    print_levels(results);
    if (results->hunt.seconds > 0)
        say("hunt: %s\n", describe_hunt(&results->hunt));
    if (results_unchecked(results))
        say_line(results_unchecked(results));
    char *counts = describe_counts(results);
    const char *accumulators = results_accumulators(results);
    say("%s on %s: %s%s%s (%.1f s)\n", results_outcome(results), results->facts.device, counts,
        accumulators ? "; accumulator: " : "", accumulators ? accumulators : "", results->seconds);
    free(counts);
}
