#include "suites/plan/case_data.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/progress.h"
#include "common/util.h"
#include "reference/define/format.h"
#include "suites/graph/computed.h"
#include "suites/graph/expected.h"
#include "suites/graph/groups.h"

/* Each group has data and constants of its own. */
static input_source source_for(const case_data *p, int group) {
    const planned_case *planned = p->planned;
    return (input_source){.seed = p->seed + (uint64_t)group * 0x9E3779B97F4A7C15U,
                          .file = planned->file,
                          .index = planned->index,
                          .block = planned->block};
}

void case_data_open(case_data *p, const planned_case *planned, uint64_t seed) {
    const test_case *c = &planned->c;
    *p = (case_data){.planned = planned, .area = {0, 0, c->rows, c->cols}, .seed = seed};
    graph_open(&p->graph, c);
    p->source = source_for(p, 0);
    p->tensors = listed_tensors(&p->graph, p->area, false);
}

static void start_tile(case_data *p, const tile_id *next) {
    const test_case *c = &p->planned->c;
    p->has_inputs = p->has_expected = false;
    if (next->group != p->id.group) {
        source_close(&p->source);
        p->source = source_for(p, next->group);
    }
    p->id = *next;
    p->member = *c;
    if (p->graph.counts)
        p->member.rows = rows_of_group(c, next->group).used;
    const tile last = p->tile;
    p->tile = (tile){.c = &p->member,
                     .graph = &p->graph,
                     .area = next->area,
                     .tensors = tile_tensors(&p->graph, next, p->with_bounds),
                     .whole = &p->tensors,
                     .group = next->group,
                     .source = &p->source};
    memcpy(p->tile.matrix, last.matrix, sizeof last.matrix);
    for (int i = 0; i < p->tile.tensors.count; i++) {
        const tensor_spec *spec = &p->tile.tensors.spec[i];
        matrix_renew(&p->tile.matrix[i], spec->format, spec->window.rows, spec->window.cols);
    }
}

/* NaN in turn with the largest finite value, for a maximum that skips NaN. */
static void poison_inputs(const tile *part) {
    for (int i = 0; !part->tensors.spec[i].is_output; i++) {
        const mxc_tensor *matrix = &part->matrix[i];
        if (matrix->rows == 0)
            continue;
        const uint32_t largest =
            format_max_code(matrix->format) * (format_per_unit(matrix->format) > 1 ? 0x11 : 1);
        const uint32_t nan =
            format_has_nan(matrix->format) ? format_nan_code(matrix->format) : largest;
        for (int64_t at = 0; at < matrix->rows * matrix->cols; at++)
            matrix_set(matrix, 0, at, at % 2 ? largest : nan);
    }
}

static bool generate_inputs(case_data *p, error *err) {
    const tile *part = &p->tile;
    if (p->id.masked_shares) {
        poison_inputs(part);
        return true;
    }
    if (p->graph.counts)
        matrix_set_unit(&part->matrix[p->graph.counts->codes], 0, (uint64_t)part->c->rows);
    return part->c->op->inputs(&p->source, part, err);
}

/* The case's text says where each group lies, so a file may not say otherwise. */
static bool confirm_stored_count(const case_data *p, error *err) {
    const tile *part = &p->tile;
    if (!p->graph.counts || p->id.masked_shares)
        return true;
    if (matrix_unit(&part->matrix[p->graph.counts->codes], 0) != (uint64_t)part->c->rows)
        return FAIL(err, "%s: input/counts[%d] is not the %" PRId64 " that the case's sizes give",
                    part->c->text, part->group, part->c->rows);
    return true;
}

static bool read_stored(const case_data *p, bool outputs, error *err) {
    for (int i = 0; i < p->tensors.count; i++)
        if (p->tensors.spec[i].is_output == outputs &&
            !golden_read(p->planned->golden, p->planned->index, &p->tensors.spec[i],
                         p->tile.tensors.spec[i].window, &p->tile.matrix[i], err))
            return false;
    return true;
}

/* A sum is judged from its inputs, so a file that expects something else is refused. */
static bool confirm_stored_sums(const case_data *p, error *err) {
    const tile *part = &p->tile;
    fill_expected(part);
    bool confirmed = true;
    for (int i = 0; confirmed && i < p->tensors.count; i++) {
        if (!p->tensors.spec[i].is_output)
            continue;
        mxc_tensor stored =
            matrix_new(part->matrix[i].format, part->matrix[i].rows, part->matrix[i].cols);
        confirmed = golden_read(p->planned->golden, p->planned->index, &p->tensors.spec[i],
                                part->tensors.spec[i].window, &stored, err) &&
                    (matrix_equal(&stored, &part->matrix[i]) ||
                     FAIL(err, "%s: expected/%s is not what its inputs give", part->c->text,
                          p->tensors.spec[i].name));
        matrix_free(&stored);
    }
    return confirmed;
}

/* The C library's functions differ in their last bits, so any allowed value will do. */
static bool confirm_stored_values(const case_data *p, error *err) {
    const tile *part = &p->tile;
    const arithmetic how = case_arithmetic(part->c);
    return program_allows(part, p->graph.program, &how, part->matrix, NULL) ||
           FAIL(err, "%s: what it expects is not what its inputs give", part->c->text);
}

static bool load_stored_outputs(const case_data *p, error *err) {
    if (p->graph.matmul)
        return confirm_stored_sums(p, err);
    return read_stored(p, true, err) && (!p->graph.program || confirm_stored_values(p, err));
}

bool case_data_load(case_data *p, tile_id part, bool with_expected, error *err) {
    const bool stored = p->planned->golden != NULL;
    if (!p->has_inputs || !same_tile(&part, &p->id)) {
        start_tile(p, &part);
        p->has_inputs = stored ? read_stored(p, false, err) && confirm_stored_count(p, err)
                               : generate_inputs(p, err);
        p->has_expected = p->has_inputs && part.masked_shares;
    }
    if (p->has_inputs && with_expected && !p->has_expected) {
        if (!stored)
            fill_expected(&p->tile);
        p->has_expected = !stored || load_stored_outputs(p, err);
    }
    return (with_expected ? p->has_expected : p->has_inputs) ||
           FAIL_IN(err, "%s", p->planned->path);
}

void case_data_close(case_data *p) {
    for (int i = 0; i < COUNT_OF(p->tile.matrix); i++)
        matrix_free(&p->tile.matrix[i]);
    p->has_inputs = p->has_expected = false;
    source_close(&p->source);
}

void case_data_add_bounds(case_data *p) {
    p->with_bounds = true;
    p->tensors = listed_tensors(&p->graph, p->area, true);
}

bool case_data_copy_out(case_data *p, window_sink *sink, void *context, bool shows_progress,
                        error *err) {
    const tile_ids ids = tile_ids_of(&p->graph, p->area);
    bool copied = true;
    for (int64_t index = 0; copied && index < ids.count; index++) {
        if (shows_progress)
            progress_within_case((double)index / (double)ids.count);
        copied = case_data_load(p, ids.items[index], true, err);
        for (int i = 0; copied && i < p->tensors.count; i++)
            copied = sink(context, &p->tile, i, err);
    }
    free(ids.items);
    return copied;
}

static bool write_window(void *writer, const tile *part, int tensor, error *err) {
    return golden_write(writer, tensor, part->tensors.spec[tensor].window, &part->matrix[tensor],
                        err);
}

bool case_data_store(case_data *p, golden_writer *writer, error *err) {
    case_data_add_bounds(p);
    const definition *defined = p->planned->c.op->definition;
    if (defined && !defined->is_built_in &&
        !golden_define(writer, p->planned->c.op->name, defined->text, err))
        return false;
    /* Generated data shrinks a lot; real tensors would only be slower to write. */
    return golden_begin_case(writer, p->planned->c.text, &p->tensors, !p->planned->file, err) &&
           case_data_copy_out(p, write_window, writer, true, err) && golden_end_case(writer, err);
}
