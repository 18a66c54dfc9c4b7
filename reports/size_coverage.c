#include "reports/size_coverage.h"

#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "reports/grouping.h"

const char *const dimension_names[NAMED_DIMENSIONS] = {"M", "N", "K"};

static char *judged_kernel(const case_result *result) {
    return result->verdict == VERDICT_UNSUPPORTED
               ? NULL
               : text_format("%s %s", result->op, result->kernel);
}

static void add_case(size_coverage *own, const case_result *result) {
    char *shape = value_in_case(result, "shape");
    char *rest = shape;
    for (int i = 0; *rest && i < NAMED_DIMENSIONS; i++) {
        own->judged[i][size_class_of(max64(strtoll(rest, &rest, 10), 0))]++;
        own->dimensions = i + 1;
        rest += *rest == 'x';
    }
    own->has_level_1 |= result->level == 1;
    free(shape);
}

void visit_size_coverage(const run_results *results, coverage_visitor *visit, void *context) {
    group_list groups = group_results(results, judged_kernel);
    for (const result_group *group = groups.items; group != END_OF(groups.items, groups.count);
         group++) {
        size_coverage own = {.op = group->members[0]->op, .kernel = group->members[0]->kernel};
        for (size_t i = 0; i < group->count; i++)
            add_case(&own, group->members[i]);
        visit(&own, context);
    }
    groups_free(&groups);
}

static void add_missed(const size_coverage *own, void *text) {
    char *missed = NULL;
    for (int i = 0; own->has_level_1 && i < own->dimensions; i++) {
        int count = 0;
        for (size_class class = 0; class < SIZE_PAST_2_20; class ++) {
            if (own->judged[i][class])
                continue;
            if (count++ == 0)
                text_append(&missed, "%s%s %s", missed ? "; " : "", dimension_names[i],
                            size_class_names[class]);
            else
                text_append(&missed, ", %s", size_class_names[class]);
        }
    }
    if (missed)
        text_append(text, "sizes not covered by %s [%s]: %s\n", own->op, own->kernel, missed);
    free(missed);
}

char *describe_missed_sizes(const run_results *results) {
    char *text = text_copy("");
    if (results->facts.kernels_named && results->facts.shards == 1)
        visit_size_coverage(results, add_missed, (void *)&text);
    return text;
}
