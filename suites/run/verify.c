#include "suites/run/verify.h"

#include <stdlib.h>

#include "common/util.h"
#include "suites/judge/judge.h"

static bool verify_tile(case_data *p, tile_id part, const mxc_tensor *whole, case_judge *judge,
                        case_result *result, error *err) {
    if (!case_data_load(p, part, true, err))
        return false;
    if (part.masked_shares)
        return true;
    mxc_tensor actual[MAX_TENSORS] = {0};
    for (int i = 0; i < p->tensors.count; i++) {
        const tensor_spec *spec = &p->tile.tensors.spec[i];
        if (!spec->is_output)
            continue;
        const mxc_tensor window = matrix_window(&whole[i], spec->window);
        actual[i] = matrix_new(spec->format, window.rows, window.cols);
        matrix_copy(&actual[i], &window);
    }
    const bool judged = judge_tile(&p->tile, judge, actual, actual, result, err);
    for (int i = 0; i < p->tensors.count; i++)
        matrix_free(&actual[i]);
    return judged;
}

bool verify_case(const planned_case *planned, const result_file *given, case_outputs own,
                 case_result *result, error *err) {
    const double started = seconds_now();
    case_data p;
    case_data_open(&p, planned, 0);
    *result = start_result(&p, "results");
    mxc_tensor whole[MAX_TENSORS] = {0};
    case_judge judge = {0};
    error why;
    bool judged = true;
    if (read_outputs(given, own, &p.tensors, whole, &why)) {
        judged = !has_enclosures(&p.graph) ||
                 accum_open(&judge.sums.accum, &p.graph, (mxc_accumulator){0}, err);
        const tile_ids ids = tile_ids_of(&p.graph, p.area);
        for (int64_t i = 0; judged && i < ids.count; i++)
            judged = verify_tile(&p, ids.items[i], whole, &judge, result, err);
        free(ids.items);
        conclude_draws(&judge.draws, result);
    } else {
        result_conclude(result, VERDICT_FAIL, why.text);
    }
    finish_result(&judge, result);
    for (int i = 0; i < p.tensors.count; i++)
        matrix_free(&whole[i]);
    case_data_close(&p);
    result->seconds = seconds_now() - started;
    return judged;
}
