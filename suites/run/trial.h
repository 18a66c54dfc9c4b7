/* One kernel on one case: its buffers, its launches, and the checks on what it left behind. */
#ifndef SUITES_RUN_TRIAL_H
#define SUITES_RUN_TRIAL_H

#include "suites/judge/bit_judge.h"
#include "suites/judge/judge.h"
#include "suites/plan/case_data.h"
#include "suites/run/buffer.h"

typedef struct run_settings {
    const device *device;
    uint64_t seed;
    bool exact_buffers; /* no guard bands, so that a memory checker sees stray reads too */
    bool reference_on_cpu;
    bool asks_only; /* a trial learns whether the kernel takes the case, and gets no memory */
    _Atomic double *in_kernel_since; /* 0 outside a kernel's own code; may be NULL */
} run_settings;

typedef struct trial {
    const device *device;
    _Atomic double *in_kernel_since;
    bool asks_only;
    const mxc_kernel *kernel;
    case_data case_data;
    region slab; /* the part of the case in the buffers: all of it, but for a large sweep */
    tensor_list slab_tensors;
    buffer buffers[LAUNCHES][MAX_TENSORS]; /* inputs are in the first set only */
    buffer workspace;
    mxc_key keys[MAX_KEYS];
    mxc_argument arguments[MAX_TENSORS];
    mxc_dimension dimensions[MAX_DIMENSIONS];
    mxc_call call;
    case_judge judge;
    bool must_repeat;       /* its sums have to come out the same in every round */
    uint64_t output_digest; /* of the last round, if so */
    case_result *result;
    error *err;
    bool data_failed; /* the case's data or its reference failed, and `err` says why */
} trial;

/*
 * Each step returns whether the trial can go on; if not, the result has its verdict or
 * `data_failed` is set. Opening starts the result as a pass. Close the trial either way.
 */
bool trial_open(trial *t, const run_settings *settings, const planned_case *planned,
                const mxc_kernel *kernel, case_result *result, error *err);
void trial_close(trial *t);

void trial_move_to_slab(trial *t, int64_t first_row);

/* Where a schedule is to be searched for, this also runs the kernel on probe data. */
bool trial_upload(trial *t);

void trial_upload_inputs(const trial *t, const tile *part);

/* A tile's part of a tensor, as it is on the device; for the caller to free. */
mxc_tensor trial_fetch(const trial *t, const tile *part, int launch, int tensor);

/* The buffer of a tensor in a launch. */
const buffer *trial_buffer(const trial *t, int launch, int tensor);

void trial_poison_surroundings(const trial *t, int launch);

/* The first poisons the outputs, and then does the second. */
bool trial_launch(trial *t, int launch);
bool trial_execute(trial *t, int launch, bool waits);

/* What happens between entering and leaving is timed, and blamed on the kernel. */
void mark_kernel_code(const trial *t, bool entering);

bool trial_check_surroundings(trial *t, int launch);

/* Poisons, launches and checks the guards, once for each poison. */
bool trial_launch_both(trial *t);

/* Judges part of the slab, and checks that its inputs are unchanged. */
bool trial_judge(trial *t, tile_id part);

/* For the caller to free. The second judges each of them. */
tile_ids trial_judged_tiles(const trial *t);
bool trial_judge_slab(trial *t);

/* Every check, on the whole slab. */
bool trial_check_slab(trial *t);

#endif
