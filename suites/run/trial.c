#include "suites/run/trial.h"

#include <stdlib.h>

#include "common/digest.h"
#include "common/float_env.h"
#include "common/progress.h"
#include "common/text.h"
#include "common/util.h"
#include "suites/case/convention_key.h"
#include "suites/plan/sizes.h"
#include "suites/run/schedule_search.h"

/* NaN in every wide format, and a large finite value for a maximum that skips NaN. */
static const uint8_t input_poisons[LAUNCHES] = {0xFF, 0x7B};

/* Takes over `reason`, and is always false. */
static bool conclude(trial *t, verdict outcome, char *reason) {
    result_conclude(t->result, outcome, reason);
    free(reason);
    return false;
}

/* Whatever was read from a failed device means nothing. */
static bool device_is_sound(trial *t) {
    const char *fault = t->device->fault();
    return !fault || conclude(t, VERDICT_ERROR, text_format("the device has failed: %s", fault));
}

void mark_kernel_code(const trial *t, bool entering) {
    if (t->in_kernel_since)
        *t->in_kernel_since = entering ? seconds_now() : 0;
    /* A kernel may have left any thread flushing subnormals, or rounding another way. */
    if (!entering && t->asks_only)
        fesetenv(FE_DFL_ENV);
    else if (!entering)
        float_env_reset();
}

static bool load(trial *t, tile_id part, bool with_expected) {
    t->data_failed = !case_data_load(&t->case_data, part, with_expected, t->err);
    return !t->data_failed;
}

const buffer *trial_buffer(const trial *t, int launch, int tensor) {
    return &t->buffers[t->slab_tensors.spec[tensor].is_output ? launch : 0][tensor];
}

void trial_move_to_slab(trial *t, int64_t first_row) {
    t->slab.row = first_row;
    t->slab_tensors = listed_tensors(&t->case_data.graph, t->slab, false);
}

static int64_t slab_rows(const test_case *c, const device *d) {
    const int64_t limit = d->sweeps ? GPU_SLAB_ELEMENTS : HOST_SLAB_ELEMENTS;
    if (!case_is_sweep(c))
        return c->rows;
    int64_t rows = TILE_STEP;
    while (c->rows % (2 * rows) == 0 && 2 * rows * c->cols <= limit)
        rows *= 2;
    return rows;
}

/* The output that takes the place of an input, or else the tensor itself. */
static int holder_of(const graph *g, int tensor) {
    for (int i = 0; i < g->tensor_count; i++)
        if (g->tensors[i].replaces && g->tensors[i].replaces->codes == tensor)
            return i;
    return tensor;
}

static bool works_in_place(const graph *g) {
    for (int i = 0; i < g->tensor_count; i++)
        if (g->tensors[i].replaces)
            return true;
    return false;
}

static void point_call_at(trial *t, int launch) {
    for (int i = 0; i < t->slab_tensors.count; i++) {
        const buffer *b = trial_buffer(t, launch, holder_of(&t->case_data.graph, i));
        t->arguments[i] = (mxc_argument){.name = t->slab_tensors.spec[i].name,
                                         .tensor = b->tensor,
                                         .flat = t->slab_tensors.spec[i].flat,
                                         .rank = b->rank,
                                         .shape = b->shape,
                                         .strides = b->strides};
    }
    t->call.workspace = t->workspace.allocation ? t->workspace.tensor.data : NULL;
}

static void describe_call(trial *t) {
    const test_case *c = &t->case_data.planned->c;
    mxc_call *call = &t->call;
    t->dimensions[0] = (mxc_dimension){"M", t->slab.rows};
    t->dimensions[1] = (mxc_dimension){"N", t->slab.cols};
    t->dimensions[2] = (mxc_dimension){"K", c->k};
    *call = (mxc_call){.op = c->op->name,
                       .text = c->text,
                       .shape = {t->slab.rows, t->slab.cols, c->k},
                       .variant = case_variant(c) < VARIANT_FIRST ? MXC_DEFAULT_VARIANT
                                                                  : case_variant(c) - VARIANT_FIRST,
                       .keys = t->keys,
                       .inputs = t->arguments,
                       .stream = t->device->stream,
                       .dimension_count = has_k(c) ? 3 : 2,
                       .dimensions = t->dimensions};
    for (int i = 0; c->syntax.keys[i].name; i++)
        if (c->value[i].text)
            t->keys[call->key_count++] = (mxc_key){
                c->syntax.keys[i].name, value_for_kernel(&c->syntax.keys[i], c->value[i])};
    call->output_count = t->result->output_count;
    call->input_count = t->slab_tensors.count - call->output_count;
    call->outputs = t->arguments + call->input_count;
    point_call_at(t, 0);
}

static bool allocate_buffers(trial *t) {
    buffer *all[LAUNCHES * MAX_TENSORS + 1] = {&t->workspace};
    int count = t->call.workspace_bytes > 0;
    for (int launch = 0; launch < LAUNCHES; launch++)
        for (int i = launch ? t->call.input_count : 0; i < t->slab_tensors.count; i++)
            all[count++] = &t->buffers[launch][i];
    size_t needed = 0;
    for (int i = 0; i < count; i++)
        needed += buffer_bytes(all[i]);
    if (needed > t->device->capacity)
        return conclude(t, VERDICT_UNSUPPORTED,
                        text_format("its buffers do not fit in the %.1f GiB that a case may take "
                                    "on this device",
                                    (double)t->device->capacity / (1 << 30)));
    if (t->asks_only)
        return true;
    bool allocated_all = true;
    for (int i = 0; allocated_all && i < count; i++)
        allocated_all = buffer_allocate(all[i]);
    if (!device_is_sound(t))
        return false;
    if (allocated_all)
        return true;
    t->result->weakness = WEAK_NO_MEMORY;
    return conclude(t, VERDICT_UNSUPPORTED,
                    text_format("the device could not allocate the %.1f MiB of its buffers",
                                (double)needed / (1 << 20)));
}

static bool ask_kernel(trial *t, bool guarded) {
    const mxc_kernel *kernel = t->kernel;
    const test_case *c = &t->case_data.planned->c;
    const char *unknown = case_unknown_key(c, kernel->keys);
    if (unknown)
        return conclude(t, VERDICT_UNSUPPORTED,
                        text_format("the kernel does not know the key %s", unknown));
    size_rules stated;
    size_rules_parse(&stated, kernel->sizes, c->syntax.dimensions, &(error){""});
    if (!sizes_are_allowed(&stated, t->call.shape))
        return conclude(t, VERDICT_UNSUPPORTED,
                        text_format("the kernel's sizes are %s", kernel->sizes));
    const char *declined = kernel->supports ? kernel->supports(&t->call) : NULL;
    if (declined)
        return conclude(t, VERDICT_UNSUPPORTED, text_copy(declined));
    t->result->variant_count = kernel->variant_count ? kernel->variant_count(&t->call) : 1;
    if (t->call.variant >= t->result->variant_count)
        return conclude(t, VERDICT_UNSUPPORTED, text_copy("the kernel has no such variant"));
    const char *path = kernel->path ? kernel->path(&t->call) : NULL;
    if (path)
        t->result->path = text_printable(path);
    const size_t bytes = kernel->workspace_bytes ? kernel->workspace_bytes(&t->call) : 0;
    t->call.workspace_bytes = bytes;
    const size_t planned = bytes > t->device->capacity ? t->device->capacity + 1 : bytes;
    const tensor_spec spec = {
        .name = "the workspace", .format = MXC_INT8, .window = {0, 0, 1, (int64_t)planned}};
    t->workspace = buffer_plan(t->device, &spec, 0, STRIDES_DENSE, guarded);
    return true;
}

static bool open_accum_spec(trial *t, const run_settings *settings) {
    const test_case *c = &t->case_data.planned->c;
    if (!has_enclosures(&t->case_data.graph) || t->asks_only)
        return true;
    t->judge.sums.device = settings->reference_on_cpu ? NULL : t->device->sum;
    t->judge.sums.seed = settings->seed;
    const mxc_accumulator declared =
        t->kernel->accumulator ? t->kernel->accumulator(&t->call) : (mxc_accumulator){0};
    t->must_repeat = case_launch(c) == LAUNCH_LOADED && !declared.order_varies;
    error why;
    return accum_open(&t->judge.sums.accum, &t->case_data.graph, declared, &why) ||
           conclude(t, VERDICT_ERROR,
                    text_format("its declared accumulator is not valid: %s", why.text));
}

bool trial_open(trial *t, const run_settings *settings, const planned_case *planned,
                const mxc_kernel *kernel, case_result *result, error *err) {
    const test_case *c = &planned->c;
    *t = (trial){.device = settings->device,
                 .in_kernel_since = settings->in_kernel_since,
                 .asks_only = settings->asks_only,
                 .kernel = kernel,
                 .slab = {0, 0, slab_rows(c, settings->device), c->cols},
                 .result = result,
                 .err = err};
    case_data_open(&t->case_data, planned, settings->seed);
    *result = start_result(&t->case_data, kernel->name);
    if (planned->declined)
        return conclude(t, VERDICT_UNSUPPORTED, text_copy(planned->declined));
    if (case_launch(c) != LAUNCH_PLAIN && t->device->kind != MXC_CUDA)
        return conclude(t, VERDICT_UNSUPPORTED, text_copy("streams and graphs need a GPU"));
    if (case_launch(c) != LAUNCH_PLAIN && case_launch(c) != LAUNCH_LOADED &&
        works_in_place(&t->case_data.graph))
        return conclude(t, VERDICT_UNSUPPORTED,
                        text_copy("that launch may repeat a kernel, which works in place"));
    trial_move_to_slab(t, 0);
    for (int launch = 0; launch < LAUNCHES; launch++)
        for (int i = 0; i < t->slab_tensors.count; i++)
            t->buffers[launch][i] = buffer_plan(t->device, &t->slab_tensors.spec[i], i,
                                                case_strides(c), !settings->exact_buffers);
    describe_call(t);
    mark_kernel_code(t, true);
    const bool accepted = ask_kernel(t, !settings->exact_buffers) && open_accum_spec(t, settings);
    mark_kernel_code(t, false);
    return accepted && allocate_buffers(t);
}

void trial_close(trial *t) {
    for (int launch = 0; launch < LAUNCHES; launch++)
        for (int i = 0; i < MAX_TENSORS; i++)
            buffer_release(&t->buffers[launch][i]);
    buffer_release(&t->workspace);
    finish_result(&t->judge, t->result);
    case_data_close(&t->case_data);
}

/* Moves a tensor of a tile to or from its place in the slab. */
static void transfer(const trial *t, const tile *part, int launch, int tensor,
                     const mxc_tensor *matrix,
                     void (*move)(const buffer *, int64_t, int64_t, const mxc_tensor *)) {
    const region *window = &part->tensors.spec[tensor].window;
    const region *origin = &t->slab_tensors.spec[tensor].window;
    move(trial_buffer(t, launch, tensor), window->row - origin->row, window->col - origin->col,
         matrix);
}

mxc_tensor trial_fetch(const trial *t, const tile *part, int launch, int tensor) {
    const tensor_spec *spec = &part->tensors.spec[tensor];
    const mxc_tensor matrix = matrix_new(spec->format, spec->window.rows, spec->window.cols);
    transfer(t, part, launch, tensor, &matrix, buffer_download);
    return matrix;
}

void trial_upload_inputs(const trial *t, const tile *part) {
    for (int i = 0; i < t->call.input_count; i++)
        transfer(t, part, 0, i, &part->matrix[i], buffer_upload);
}

static bool upload_tile(trial *t, tile_id part) {
    if (!load(t, part, false))
        return false;
    trial_upload_inputs(t, &t->case_data.tile);
    return true;
}

/*
 * A schedule is searched for on data of its own, in the case's first rows. A grouped case's first
 * group may be too small for that, so its own results narrow the search instead.
 */
bool trial_upload(trial *t) {
    const tile_ids ids = tile_ids_of(&t->case_data.graph, t->slab);
    bool sound = true;
    for (int64_t i = 0; sound && i < ids.count; i++) {
        progress_within_case((double)t->slab.row / (double)max64(t->case_data.area.rows, 1));
        sound = upload_tile(t, ids.items[i]);
    }
    if (sound && t->judge.sums.accum.candidate_count > 1 && !t->case_data.graph.counts)
        sound = search_schedule(t) && upload_tile(t, ids.items[0]);
    free(ids.items);
    return sound && device_is_sound(t);
}

static uint8_t poison_of(const trial *t, int launch, int tensor) {
    return tensor < t->call.input_count ? input_poisons[launch] : output_poisons[launch];
}

void trial_poison_surroundings(const trial *t, int launch) {
    for (int i = 0; i < t->slab_tensors.count; i++)
        buffer_poison_surroundings(trial_buffer(t, launch, i), poison_of(t, launch, i));
    if (t->workspace.allocation)
        buffer_poison_surroundings(&t->workspace, output_poisons[launch]);
}

bool trial_launch(trial *t, int launch) {
    for (int i = t->call.input_count; i < t->slab_tensors.count; i++) {
        const node *replaced = t->case_data.graph.tensors[i].replaces;
        if (replaced)
            buffer_copy(trial_buffer(t, launch, i), trial_buffer(t, launch, replaced->codes));
        else
            buffer_poison_contents(trial_buffer(t, launch, i), output_poisons[launch]);
    }
    if (t->workspace.allocation)
        buffer_poison_contents(&t->workspace, input_poisons[launch]);
    return trial_execute(t, launch, true);
}

bool trial_execute(trial *t, int launch, bool waits) {
    point_call_at(t, launch);
    mark_kernel_code(t, true);
    const char *trouble =
        t->device->execute(t->kernel, &t->call, case_launch(&t->case_data.planned->c), waits);
    mark_kernel_code(t, false);
    t->result->declined_by_run = trouble &&
                                 strncmp(trouble, MXC_DECLINED, strlen(MXC_DECLINED)) == 0 &&
                                 t->result->verdict == VERDICT_PASS;
    if (t->result->declined_by_run)
        return conclude(t, VERDICT_UNSUPPORTED, text_copy(trouble + strlen(MXC_DECLINED)));
    return !trouble || conclude(t, VERDICT_ERROR, text_format("the kernel failed: %s", trouble));
}

/* A GPU looks at them all at once, which spares a small case most of its transfers. */
static bool may_have_written_guards(const trial *t, int launch) {
    if (t->device->kind != MXC_CUDA)
        return true;
    sieve_job job;
    job.count = 0;
    if (t->workspace.allocation)
        buffer_sieve_guards(&t->workspace, output_poisons[launch], &job);
    for (int i = 0; i < t->slab_tensors.count; i++) {
        buffer_sieve_guards(trial_buffer(t, launch, i), poison_of(t, launch, i), &job);
        if (job.count + 2 > MAX_SIEVE_STEPS || i + 1 == t->slab_tensors.count) {
            t->device->sieve(&job);
            job.count = 0;
        }
    }
    return t->device->sieve_total() != 0;
}

/* A stray write fails the case, but its values are still worth judging. */
bool trial_check_surroundings(trial *t, int launch) {
    const bool in_guards = may_have_written_guards(t, launch);
    char *stray = t->workspace.allocation
                      ? buffer_find_stray_write(&t->workspace, output_poisons[launch], in_guards)
                      : NULL;
    for (int i = 0; !stray && i < t->slab_tensors.count; i++)
        stray =
            buffer_find_stray_write(trial_buffer(t, launch, i), poison_of(t, launch, i), in_guards);
    const bool sound = device_is_sound(t);
    if (sound && stray)
        result_conclude(t->result, VERDICT_FAIL, stray);
    free(stray);
    return sound;
}

/*
 * The second launch gets another seed, so that a kernel which ignores it shows. Over a level's
 * cases every bit changes, and so does none of the low 8, 16 or 24. A byte that changes does so in
 * two bits at least, since a generator may well fix one. No seed is negative.
 */
static uint64_t changed_seed_bits(const test_case *c) {
    const uint64_t bits = digest_text(0, c->text);
    const uint64_t changed =
        (bits | 0x0101010101010101U << bits % 3 | 0x0808080808080808U << bits / 3 % 4) & INT64_MAX;
    const uint64_t kept = 8 * (bits >> 62);
    return changed >> kept << kept;
}

static void switch_seed(const trial *t) {
    const int index = tile_find(&t->case_data.tile, "seed");
    if (index < 0)
        return;
    const buffer *seeds = trial_buffer(t, 0, index);
    uint64_t *values = xcalloc(seeds->contents.count, sizeof *values);
    t->device->download(values, seeds->contents);
    for (size_t i = 0; i < seeds->contents.count; i++)
        values[i] ^= changed_seed_bits(&t->case_data.planned->c);
    t->device->upload(seeds->contents, values);
    free(values);
}

bool trial_launch_both(trial *t) {
    for (int launch = 0; launch < LAUNCHES; launch++) {
        trial_poison_surroundings(t, launch);
        if (!trial_launch(t, launch) || !trial_check_surroundings(t, launch))
            return false;
        switch_seed(t);
    }
    return true;
}

static bool judge_fetched(trial *t, const mxc_tensor *first, const mxc_tensor *second) {
    tile *part = &t->case_data.tile;
    for (int i = 0; i < t->call.input_count; i++)
        if (!matrix_equal(&first[i], &part->matrix[i]))
            conclude(t, VERDICT_FAIL, text_format("changed its input %s", t->arguments[i].name));
    if (t->case_data.id.masked_shares)
        return true;
    for (int i = t->call.input_count; t->must_repeat && i < part->tensors.count; i++)
        t->output_digest = digest_matrix(digest_matrix(t->output_digest, &first[i]), &second[i]);
    const bool judged = judge_tile(part, &t->judge, first, second, t->result, t->err);
    /* The reference may have run on the device too. */
    const bool sound = device_is_sound(t);
    t->data_failed = sound && !judged;
    return sound && judged;
}

bool trial_judge(trial *t, tile_id part) {
    const planned_case *planned = t->case_data.planned;
    if (!load(t, part, !has_enclosures(&t->case_data.graph) || planned->golden))
        return false;
    mxc_tensor fetched[LAUNCHES][MAX_TENSORS] = {0};
    for (int launch = 0; launch < LAUNCHES; launch++)
        for (int i = launch ? t->call.input_count : 0; i < t->slab_tensors.count; i++)
            fetched[launch][i] = trial_fetch(t, &t->case_data.tile, launch, i);
    const bool sound = device_is_sound(t) && judge_fetched(t, fetched[0], fetched[1]);
    for (int launch = 0; launch < LAUNCHES; launch++)
        for (int i = 0; i < t->slab_tensors.count; i++)
            matrix_free(&fetched[launch][i]);
    return sound;
}

/*
 * L3's cases at the limits of grids and indexes look for a wrong address, which spoils the first
 * tiles, or all from some place on. Alone, as in a replay, such a case is judged whole.
 */
tile_ids trial_judged_tiles(const trial *t) {
    enum { AT_EACH_END = 3, STEP = 17 };
    tile_ids ids = tile_ids_of(&t->case_data.graph, t->slab);
    if (!t->case_data.planned->is_at_a_limit)
        return ids;
    int64_t kept = 0;
    for (int64_t i = 0; i < ids.count; i++)
        if (i < AT_EACH_END || i >= ids.count - AT_EACH_END || i % STEP == 0)
            ids.items[kept++] = ids.items[i];
    ids.count = kept;
    return ids;
}

bool trial_judge_slab(trial *t) {
    const tile_ids ids = trial_judged_tiles(t);
    bool sound = true;
    t->output_digest = 0;
    for (int64_t i = 0; sound && i < ids.count; i++) {
        const double row =
            (double)t->slab.row + (double)t->slab.rows * (double)i / (double)ids.count;
        progress_within_case(row / (double)max64(t->case_data.area.rows, 1));
        sound = trial_judge(t, ids.items[i]);
    }
    free(ids.items);
    if (sound)
        conclude_draws(&t->judge.draws, t->result);
    return sound;
}

bool trial_check_slab(trial *t) {
    return trial_launch_both(t) && trial_judge_slab(t);
}
