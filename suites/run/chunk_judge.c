#include "suites/run/chunk_judge.h"

#include "common/text.h"
#include "suites/run/judge.h"

case_result start_result(const problem *p, const char *kernel) {
    const planned_case *planned = p->planned;
    const test_case *c = &planned->c;
    case_result result = {.text = text_copy(c->text),
                          .kernel = text_printable(kernel),
                          .op = c->op->name,
                          .level = planned->level,
                          .series = c->op->summation ? case_series(c) : NULL,
                          .depth = c->depth,
                          .verdict = VERDICT_PASS};
    if (planned->file)
        result.tensor = text_printable(tensor_file_entry(planned->file, planned->index)->name);
    for (int i = 0; i < p->tensors.count; i++)
        if (p->tensors.spec[i].is_output)
            result.outputs[result.output_count++].name = p->tensors.spec[i].name;
    return result;
}

static void compare(const chunk *part, const mxc_tensor *first, const mxc_tensor *second,
                    case_result *result) {
    const int inputs = part->tensors.count - result->output_count;
    for (int i = inputs; i < part->tensors.count; i++) {
        judge_output(part, i, &first[i], &second[i], &result->outputs[i - inputs]);
        if (wrong_count(&result->outputs[i - inputs]))
            result->verdict = VERDICT_FAIL;
    }
    if (part->c->op->measure)
        part->c->op->measure(part, first, result);
    result->elements += part->area.rows * part->area.cols;
}

bool judge_chunk(chunk *part, sum_judge *sums, const mxc_tensor *first, const mxc_tensor *second,
                 case_result *result, error *err) {
    if (!part->c->op->summation) {
        compare(part, first, second, result);
        return true;
    }
    evaluation e;
    const bool settled = settle_sums(sums, &e, part, first, second, result, err);
    if (settled)
        compare(part, first, second, result);
    part->evaluation = NULL;
    evaluation_close(&e);
    return settled || FAIL_IN(err, "%s", result->text);
}

void finish_sums(sum_judge *sums, case_result *result) {
    if (sums->held.stated)
        result->accumulator = claim_text(&sums->held);
    claim_close(&sums->held);
}
