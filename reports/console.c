#include "reports/console.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "common/util.h"
#include "reports/baseline.h"
#include "reports/failure_groups.h"
#include "reports/size_coverage.h"

/* A run that fails prints one screen, with a few lines left for whoever called it. */
enum { FAILING_LINES = 37, REASONS_SHOWN = 16, REASONS_BESIDE_FAILURES = 2, CAUSES_SHOWN = 5 };

static FILE *redirected;

FILE *console_stream(void) {
    return redirected ? redirected : stdout;
}

void console_redirect(FILE *stream) {
    redirected = stream;
}

/* On a terminal, the words that begin the lines to look at are coloured. */
static void print_lines(const char *text) {
    static const char *const styles[][2] = {{"PASS", "1;32"},
                                            {"NOT CHECKED", "1;33"},
                                            {"FAIL", "1;31"},
                                            {"ERROR", "1;31"},
                                            {"  diagnosis:", "1;36"}};
    const char *refusal = getenv("NO_COLOR");
    const bool colours = !redirected && isatty(STDOUT_FILENO) && !(refusal && *refusal);
    for (size_t length = 0; *text; text += length) {
        for (int i = 0; colours && i < COUNT_OF(styles); i++)
            if (strncmp(text, styles[i][0], strlen(styles[i][0])) == 0) {
                say("\033[%sm%s\033[0m", styles[i][1], styles[i][0]);
                text += strlen(styles[i][0]);
            }
        length = strcspn(text, "\n");
        length += text[length] != 0;
        say("%.*s", (int)length, text);
    }
}

static void describe_output(char **text, const output_errors *output, int most) {
    if (!wrong_count(output))
        return;
    text_append(text, "  %s: %" PRId64 " of %" PRId64 " wrong\n", output->name, wrong_count(output),
                histogram_total(output->ulps, ERROR_BINS));
    for (int i = 0; i < min64(output->mismatch_count, most); i++) {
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

/* With `is_brief`, each wrong output has fewer of its elements than the one before. */
static char *describe_details(const case_result *result, bool is_brief) {
    char *text = text_copy("");
    if (result->reason)
        text_append(&text, "  %s\n", result->reason);
    if (result->known)
        text_append(&text, "  listed as a known failure: %s\n", result->known);
    if (result->known && is_failure(result) &&
        !(result->reason && strcmp(result->reason, UNEXPECTED_PASS) == 0))
        text_append(&text, "  but its verdict or its cause is not the one listed\n");
    if (!is_brief && result->harm.example)
        text_append(&text, "  %s: %s\n", grade_names[result->harm.grade], result->harm.example);
    for (int i = 0, most = MISMATCHES_KEPT; i < result->output_count; i++) {
        describe_output(&text, &result->outputs[i], most);
        most /= is_brief && wrong_count(&result->outputs[i]) ? 2 : 1;
    }
    for (int i = 0; i < result->finding_count; i++)
        if (!result->reason || strcmp(result->reason, result->findings[i].text) != 0)
            text_append(&text, "  diagnosis: %s\n", result->findings[i].text);
    text_append(&text, "  replay: %s\n", result->replay);
    for (int i = 0; i < result->finding_count; i++)
        if (result->findings[i].small_replay)
            text_append(&text, "  shrunk: %s\n", result->findings[i].small_replay);
    return text;
}

char *describe_failure(const case_result *result) {
    return describe_details(result, false);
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

static char *describe_verdict(const case_result *result) {
    static const char *const labels[VERDICT_COUNT] = {"pass", "FAIL", "unsupported", "ERROR",
                                                      "expected failure"};
    return text_format("%s %s [%s%s%s]", labels[result->verdict], result->text, result->kernel,
                       result->path ? ", " : "", result->path ? result->path : "");
}

void console_case(const run_results *results, bool verbose) {
    const case_result *result = &results->cases[results->count - 1];
    progress_failures(failure_count(results));
    if (!verbose)
        return;
    progress_clear();
    char *heading = describe_verdict(result);
    say("%s %.3f s\n", heading, result->seconds);
    free(heading);
    if (is_failure(result)) {
        char *details = describe_failure(result);
        print_lines(details);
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

static int count_lines(const char *text) {
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

static char *describe_group(const run_results *results, const result_group *group, bool in_full) {
    const case_result *lead = group->members[0];
    const char *accuracy = in_full ? describe_accuracy(results, lead) : NULL;
    char *text =
        text_format("%s (%zu case%s)\n", group->key, group->count, group->count > 1 ? "s" : "");
    if (lead->harm.example)
        text_append(&text, "  least extreme: %s\n", lead->harm.example);
    if (accuracy)
        text_append(&text, "  %s\n", accuracy);
    if (!in_full) {
        const char *small = lead->findings[0].small_replay;
        text_append(&text, "  %s: %s\n", small ? "shrunk" : "replay", small ? small : lead->replay);
        return text;
    }
    char *heading = describe_verdict(lead);
    char *details = describe_details(lead, true);
    text_append(&text, "%s\n%s", heading, details);
    free(heading);
    free(details);
    return text;
}

/* The worst is in full. So are the others, if there is room for them all. */
static char *describe_groups(const run_results *results, const group_list *groups, int room,
                             bool all_in_full) {
    char *text = text_copy("");
    size_t shown = 0;
    for (; shown < groups->count; shown++) {
        char *own = describe_group(results, &groups->items[shown], all_in_full || shown == 0);
        room -= count_lines(own);
        if (shown == 0 || room >= (shown + 1 < groups->count))
            text_append(&text, "%s", own);
        free(own);
        if (shown > 0 && room < (shown + 1 < groups->count))
            break;
    }
    if (shown < groups->count && all_in_full) {
        free(text);
        return NULL;
    }
    if (shown < groups->count)
        text_append(
            &text, "%zu more kinds of failure, none worse, are in the report and under --verbose\n",
            groups->count - shown);
    return text;
}

static void print_failures(const run_results *results, int room) {
    group_list groups = group_failures(results);
    char *text = describe_groups(results, &groups, room, true);
    text = text ? text : describe_groups(results, &groups, room, false);
    print_lines(text);
    free(text);
    groups_free(&groups);
}

/* A case may have several. */
static void add_causes(char **text, const run_results *results) {
    const char *texts[CAUSES_SHOWN];
    size_t counts[CAUSES_SHOWN] = {0};
    size_t others = 0;
    int kinds = 0;
    for (const case_result *r = results->cases; r != END_OF(results->cases, results->count); r++) {
        bool is_counted = !is_failure(r);
        for (const finding *found = r->findings;
             is_failure(r) && found < r->findings + r->finding_count; found++) {
            int kind = 0;
            while (kind < kinds && !is_same_but_for_figures(texts[kind], found->text))
                kind++;
            if (!found->is_cause || kind == CAUSES_SHOWN)
                continue;
            texts[kind] = found->text;
            kinds += kind == kinds;
            counts[kind]++;
            is_counted = true;
        }
        others += !is_counted;
    }
    for (int kind = 0; kind < kinds; kind++)
        text_append(text, "cause (%zu): %s\n", counts[kind], texts[kind]);
    if (kinds && others)
        text_append(text, "cause (%zu): another, or none that is known\n", others);
}

static void add_groups(char **text, const run_results *results, const char *label, group_key *key) {
    const bool is_brief = failure_count(results) > 0;
    group_list groups = group_results(results, key);
    size_t others = 0;
    for (size_t i = 0; i < groups.count; i++) {
        const result_group *own = &groups.items[i];
        if (i >= (is_brief ? REASONS_BESIDE_FAILURES : REASONS_SHOWN))
            others += own->count;
        else
            text_append(text, "%s (%zu): %s\n", label, own->count, own->key);
        if (!is_brief && i < REASONS_SHOWN)
            text_append(text, "  first: %s\n", own->members[0]->text);
    }
    if (others)
        text_append(text, "%s (%zu): other reasons\n", label, others);
    groups_free(&groups);
}

static char *reason_declined(const case_result *result) {
    return result->verdict == VERDICT_UNSUPPORTED ? text_copy(result->reason) : NULL;
}

/* New failures are among the others. */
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

static void add_levels(char **text, const run_results *results) {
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
            text_append(text, "L%d: %zu of %zu cases passed; their times add up to %.1f s\n", level,
                        passed, count, seconds);
    }
}

static char *describe_totals(const run_results *results) {
    char *text = text_copy("");
    add_causes(&text, results);
    add_groups(&text, results, "unsupported", reason_declined);
    add_groups(&text, results, "expected failure", known_reason);
    char *missed = failure_count(results) ? NULL : describe_missed_sizes(results);
    text_append(&text, "%s", missed ? missed : "");
    free(missed);
    add_levels(&text, results);
    if (results->hunt.seconds > 0)
        text_append(&text, "hunt: %s\n", describe_hunt(&results->hunt));
    const char *notes[] = {describe_passing_contract(results), results_unchecked(results)};
    for (int i = 0; i < COUNT_OF(notes); i++)
        if (notes[i])
            text_append(&text, "%s\n", notes[i]);
    char *counts = describe_counts(results);
    const char *accumulators = results_accumulators(results);
    text_append(&text, "%s on %s: %s%s%s (%.1f s)\n", results_outcome(results),
                results->facts.device, counts, accumulators ? "; accumulator: " : "",
                accumulators ? accumulators : "", results->seconds);
    free(counts);
    return text;
}

void console_summary(const run_results *results) {
    progress_clear();
    char *totals = describe_totals(results);
    print_failures(results, FAILING_LINES - count_lines(totals));
    if (results->baseline)
        print_changes(results->baseline);
    print_lines(totals);
    free(totals);
}
