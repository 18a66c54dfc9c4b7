#include "suites/judge/diagnosis.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"
#include "suites/judge/causes.h"

/* The uncontradicted cause that fits most of the blocks still open, or -1. */
static int best_cause(const evidence *seen, const bool *explained) {
    const cause *causes = all_causes();
    int best = -1;
    int64_t most = 0;
    for (int i = 0; causes[i].text; i++) {
        int64_t count = 0;
        for (int kind = 0; kind < seen->kind_count; kind++)
            if (!explained[kind] && (seen->kinds[kind].fitting & ~seen->contradicted) >> i & 1)
                count += seen->kinds[kind].count;
        best = count > most ? i : best;
        most = count > most ? count : most;
    }
    return best;
}

/*
 * On data with few different maxima, a fault at a boundary can look like another rule, and one
 * fault like another. A convention, or a formula's order, is the more exact account of what it
 * fits.
 */
static int rival_of(const evidence *seen, int chosen) {
    enum { FIRST_FAULT = RULE_COUNT + TRIED_CONVENTIONS };
    const cause *causes = all_causes();
    uint32_t fitting_the_same = ~seen->contradicted & ~(1U << chosen);
    for (int kind = 0; kind < seen->kind_count; kind++)
        if (seen->kinds[kind].fitting >> chosen & 1)
            fitting_the_same &= seen->kinds[kind].fitting;
    for (int i = FIRST_FAULT; causes[i].text; i++)
        if (fitting_the_same >> i & 1 &&
            (chosen < RULE_COUNT ? !causes[i].predicts
                                 : chosen >= FIRST_FAULT && causes[chosen].predicts))
            return i;
    return -1;
}

static finding finding_for(const evidence *seen, int index) {
    const cause *causes = all_causes();
    const int rival = rival_of(seen, index);
    if (rival < 0)
        return (finding){.text = text_copy(causes[index].text), .is_cause = true};
    return (finding){.text = text_format("this data cannot tell two causes apart: %s; or %s",
                                         causes[index].text, causes[rival].text)};
}

static bool name_causes(const evidence *seen, case_result *result) {
    bool explained[MAX_BLOCK_KINDS] = {false};
    int chosen[MAX_FINDINGS];
    int samples[MAX_FINDINGS] = {0};
    int count = 0;
    int left = seen->kind_count;
    for (; left > 0 && count < MAX_FINDINGS && (chosen[count] = best_cause(seen, explained)) >= 0;
         count++)
        for (int kind = seen->kind_count - 1; kind >= 0; kind--)
            if (!explained[kind] && seen->kinds[kind].fitting >> chosen[count] & 1) {
                explained[kind] = true;
                samples[count] = kind;
                left--;
            }
    if (seen->incomplete || left > 0)
        return false;
    for (int i = 0; i < count; i++) {
        result->findings[i] = finding_for(seen, chosen[i]);
        result->findings[i].block = seen->kinds[samples[i]].sample;
    }
    result->finding_count = count;
    return count > 0;
}

static void describe_span(char **text, const char *noun, const wrong_span *span) {
    enum { TILE = 128 };
    if (span->last - span->first >= span->size / 2)
        return;
    if (span->first == span->last)
        text_append(text, ", in %s %" PRId64, noun, span->first);
    else
        text_append(text, ", in %ss %" PRId64 " to %" PRId64, noun, span->first, span->last);
    if (span->first == span->size - 1)
        text_append(text, " (the last)");
    else if (span->size > TILE && span->first / TILE == (span->size - 1) / TILE)
        text_append(text, " (the last tile)");
}

static void describe_cluster(char **text, const output_errors *output, bool subnormal) {
    char *where = text_copy("");
    describe_span(&where, "row", &output->rows);
    describe_span(&where, "column", &output->cols);
    for (int axis = 0; axis < 2; axis++) {
        const wrong_span *span = axis ? &output->cols : &output->rows;
        if (span->first != span->last && __builtin_popcount(span->lanes) == 1)
            text_append(&where, ", in one lane (%s %d of every 32)", axis ? "column" : "row",
                        __builtin_ctz(span->lanes));
    }
    if (subnormal)
        text_append(&where, ", in zero or subnormal blocks");
    if (*where)
        text_append(text, "%sin %s they all lie%s", *text ? "; " : NO_KNOWN_CAUSE "; ",
                    output->name, where + 1);
    free(where);
}

void diagnose(const evidence *seen, case_result *result) {
    bool differs = false;
    for (int i = 0; i < result->output_count; i++)
        differs = differs || wrong_count(&result->outputs[i]) > 0;
    if (result->verdict != VERDICT_FAIL || !differs || name_causes(seen, result))
        return;
    if (seen->sole_cause && !seen->incomplete) {
        result->findings[result->finding_count++] =
            (finding){.text = text_copy(seen->sole_cause), .is_cause = !seen->has_rivals};
        return;
    }
    char *text = NULL;
    for (int i = 0; i < result->output_count; i++)
        if (wrong_count(&result->outputs[i]) > 0)
            describe_cluster(&text, &result->outputs[i],
                             seen->kind_count > 0 && !seen->incomplete && !seen->has_normal_block);
    result->findings[result->finding_count++] =
        (finding){.text = text ? text : text_copy(NO_KNOWN_CAUSE ", and they are scattered"),
                  .block = seen->kinds[0].sample};
}
