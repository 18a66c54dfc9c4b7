#include "suites/run/rounds.h"

#include <stdlib.h>

#include "common/digest.h"
#include "common/util.h"

/* What a round left in the buffers, and the result's digests as judging it would leave them. */
typedef struct round_digests {
    uint64_t buffers, inputs, outputs;
} round_digests;

static void digest_tile(const trial *t, const tile_id *id, round_digests *digests) {
    const tile part = {.tensors = tile_tensors(&t->case_data.graph, id, false)};
    for (int i = 0; i < part.tensors.count; i++) {
        const bool is_output = part.tensors.spec[i].is_output;
        uint64_t *of_result = is_output ? &digests->outputs : &digests->inputs;
        for (int launch = 0; launch < (is_output ? LAUNCHES : 1); launch++) {
            mxc_tensor fetched = trial_fetch(t, &part, launch, i);
            digests->buffers = digest_matrix(digests->buffers, &fetched);
            if (launch == 0 && !id->masked_shares)
                *of_result = digest_matrix(*of_result, &fetched);
            matrix_free(&fetched);
        }
    }
}

static round_digests digest_round(const trial *t) {
    round_digests digests = {0, t->result->input_digest, t->result->output_digest};
    const tile_ids ids = trial_judged_tiles(t);
    for (int64_t i = 0; i < ids.count; i++)
        digest_tile(t, &ids.items[i], &digests);
    free(ids.items);
    return digests;
}

/* The very bits that passed before need no second judgement, which takes far longer. */
static bool check_again(trial *t, uint64_t passed_buffers) {
    const uint64_t first_sums = t->output_digest;
    if (!trial_launch_both(t))
        return false;
    const round_digests digests = digest_round(t);
    if (digests.buffers == passed_buffers && !t->device->fault()) {
        t->result->input_digest = digests.inputs;
        t->result->output_digest = digests.outputs;
        return true;
    }
    const bool sound = trial_judge_slab(t);
    if (sound && t->output_digest != first_sums)
        result_conclude(t->result, VERDICT_FAIL,
                        "its bits change from one launch to the next, and it does not declare "
                        "order_varies");
    return sound;
}

bool check_rounds(trial *t) {
    enum { ROUNDS_UNDER_LOAD = 8 };
    bool sound = trial_check_slab(t);
    if (!sound || case_launch(&t->case_data.planned->c) != LAUNCH_LOADED)
        return sound;
    const uint64_t passed_buffers = digest_round(t).buffers;
    for (int round = 1; sound && round < ROUNDS_UNDER_LOAD && t->result->verdict == VERDICT_PASS;
         round++)
        sound = check_again(t, passed_buffers);
    return sound;
}
