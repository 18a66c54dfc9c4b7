#include "suites/problem.h"

#include <string.h>

#include "reports/console.h"
#include "suites/sum/claim.h"

void problem_open(problem *p, const planned_case *planned, uint64_t seed) {
    const test_case *c = &planned->c;
    *p = (problem){
        .planned = planned,
        .area = {0, 0, c->rows, c->cols},
        .source = {
            .seed = seed, .file = planned->file, .index = planned->index, .block = planned->block}};
    c->op->tensors(c, p->area, &p->tensors);
}

static void free_chunk(problem *p) {
    for (int i = 0; i < p->chunk.tensors.count; i++)
        plane_free(&p->chunk.plane[i]);
    p->chunk.tensors.count = 0;
    p->has_inputs = p->has_expected = false;
}

static void start_chunk(problem *p, region area) {
    free_chunk(p);
    chunk *part = &p->chunk;
    part->c = &p->planned->c;
    part->area = area;
    part->c->op->tensors(part->c, area, &part->tensors);
    if (p->with_bounds)
        add_bounds(part->c, area, &part->tensors);
    part->source = &p->source;
    for (int i = 0; i < part->tensors.count; i++) {
        const tensor_spec *spec = &part->tensors.spec[i];
        part->plane[i] = plane_new(spec->format, spec->window.rows, spec->window.cols);
    }
}

static bool read_stored(const problem *p, bool outputs, error *err) {
    for (int i = 0; i < p->tensors.count; i++)
        if (p->tensors.spec[i].is_output == outputs &&
            !golden_read(p->planned->golden, p->planned->index, &p->tensors.spec[i],
                         p->chunk.tensors.spec[i].window, &p->chunk.plane[i], err))
            return false;
    return true;
}

/* A sum is judged from its inputs, so a file that expects something else is refused. */
static bool confirm_stored_sums(const problem *p, error *err) {
    const chunk *part = &p->chunk;
    part->c->op->reference(part);
    bool confirmed = true;
    for (int i = 0; confirmed && i < p->tensors.count; i++) {
        if (!p->tensors.spec[i].is_output)
            continue;
        mxc_tensor stored =
            plane_new(part->plane[i].format, part->plane[i].rows, part->plane[i].cols);
        confirmed = golden_read(p->planned->golden, p->planned->index, &p->tensors.spec[i],
                                part->tensors.spec[i].window, &stored, err) &&
                    (plane_equal(&stored, &part->plane[i]) ||
                     FAIL(err, "%s: expected/%s is not what its inputs give", part->c->text,
                          p->tensors.spec[i].name));
        plane_free(&stored);
    }
    return confirmed;
}

bool problem_load(problem *p, region area, bool with_expected, error *err) {
    const operation *op = p->planned->c.op;
    const bool stored = p->planned->golden != NULL;
    if (!p->has_inputs || memcmp(&area, &p->chunk.area, sizeof area) != 0) {
        start_chunk(p, area);
        p->has_inputs =
            stored ? read_stored(p, false, err) : op->inputs(&p->source, &p->chunk, err);
    }
    if (p->has_inputs && with_expected && !p->has_expected) {
        if (!stored)
            op->reference(&p->chunk);
        p->has_expected =
            !stored || (op->summation ? confirm_stored_sums(p, err) : read_stored(p, true, err));
    }
    return (with_expected ? p->has_expected : p->has_inputs) ||
           FAIL_IN(err, "%s", p->planned->path);
}

void problem_close(problem *p) {
    free_chunk(p);
    generator_close(&p->source.generator);
}

bool problem_store(problem *p, golden_writer *writer, error *err) {
    p->with_bounds = true;
    p->tensors = stored_tensors(&p->planned->c);
    /* Generated data shrinks a lot; real tensors would only be slower to write. */
    if (!golden_begin_case(writer, p->planned->c.text, &p->tensors, !p->planned->file, err))
        return false;
    const int64_t chunks = chunk_count(&p->planned->c, p->area);
    for (int64_t index = 0; index < chunks; index++) {
        progress_within_case((double)index / (double)chunks);
        if (!problem_load(p, chunk_area(&p->planned->c, p->area, index), true, err))
            return false;
        for (int i = 0; i < p->tensors.count; i++)
            if (!golden_write(writer, i, p->chunk.tensors.spec[i].window, &p->chunk.plane[i], err))
                return false;
    }
    return golden_end_case(writer, err);
}
