#include "suites/run/verify.h"

#include <stdlib.h>
#include <string.h>

#include "common/util.h"
#include "suites/run/chunk_judge.h"

static bool is_output(const tensor_list *tensors, const char *name) {
    for (int i = 0; i < tensors->count; i++)
        if (tensors->spec[i].is_output && strcmp(tensors->spec[i].name, name) == 0)
            return true;
    return false;
}

static bool read_output(const answers *given, case_answers own, const tensor_spec *spec,
                        mxc_tensor *plane, error *why) {
    const answer *found = NULL;
    for (int i = 0; i < own.count; i++) {
        if (strcmp(own.items[i]->name, spec->name) != 0)
            continue;
        if (found)
            return FAIL(why, "output/%s is given twice", spec->name);
        found = own.items[i];
    }
    if (!found)
        return FAIL(why, "output/%s is missing", spec->name);
    *plane = plane_new(spec->format, spec->window.rows, spec->window.cols);
    return answer_read(given, found, spec, plane, why) || FAIL_IN(why, "output/%s", spec->name);
}

static bool read_outputs(const answers *given, case_answers own, const tensor_list *tensors,
                         mxc_tensor *planes, error *why) {
    if (own.count == 0)
        return FAIL(why, "the results have nothing for this case");
    for (int i = 0; i < own.count; i++)
        if (!is_output(tensors, own.items[i]->name))
            return FAIL(why, "output/%s is extra: the case has no such output", own.items[i]->name);
    for (int i = 0; i < tensors->count; i++)
        if (tensors->spec[i].is_output &&
            !read_output(given, own, &tensors->spec[i], &planes[i], why))
            return false;
    return true;
}

static bool judge_piece(problem *p, piece part, const mxc_tensor *whole, case_judge *judge,
                        case_result *result, error *err) {
    if (!problem_load(p, part, true, err))
        return false;
    if (part.masked_shares)
        return true;
    mxc_tensor actual[MAX_TENSORS] = {0};
    for (int i = 0; i < p->tensors.count; i++) {
        const tensor_spec *spec = &p->chunk.tensors.spec[i];
        if (!spec->is_output)
            continue;
        const mxc_tensor window = plane_window(&whole[i], spec->window);
        actual[i] = plane_new(spec->format, window.rows, window.cols);
        plane_copy(&actual[i], &window);
    }
    const bool judged = judge_chunk(&p->chunk, judge, actual, actual, result, err);
    for (int i = 0; i < p->tensors.count; i++)
        plane_free(&actual[i]);
    return judged;
}

bool verify_case(const planned_case *planned, const answers *given, case_answers own,
                 case_result *result, error *err) {
    const double started = seconds_now();
    const test_case *c = &planned->c;
    problem p;
    problem_open(&p, planned, 0);
    *result = start_result(&p, "results");
    mxc_tensor whole[MAX_TENSORS] = {0};
    case_judge judge = {0};
    error why;
    bool judged = true;
    if (read_outputs(given, own, &p.tensors, whole, &why)) {
        judged = !c->op->summation || claim_open(&judge.sums.held, c, (mxc_accumulator){0}, err);
        const piece_list pieces = pieces_of(c, p.area);
        for (int64_t i = 0; judged && i < pieces.count; i++)
            judged = judge_piece(&p, pieces.items[i], whole, &judge, result, err);
        free(pieces.items);
        conclude_draws(&judge.draws, result);
    } else {
        result_conclude(result, VERDICT_FAIL, why.text);
    }
    finish_result(&judge, result);
    for (int i = 0; i < p.tensors.count; i++)
        plane_free(&whole[i]);
    problem_close(&p);
    result->seconds = seconds_now() - started;
    return judged;
}
