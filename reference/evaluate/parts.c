#include "reference/evaluate/parts.h"

#include <omp.h>

/* The axis that costs the least to double, and what that leads to; -1 if all are whole. */
static int cheapest_axis(const bound_expression *of, const step_box *part, const box *whole,
                         step_box *grown, run_size *size) {
    int cheapest = -1;
    for (int i = 0; i < whole->shape.rank; i++) {
        if (part->box.shape.size[i] == whole->shape.size[i])
            continue;
        step_box tried = *part;
        box_set_axis(&tried.box, i, whole->first[i],
                     min64(2 * part->box.shape.size[i], whole->shape.size[i]));
        const run_size own = size_of_run(of, &tried, 1);
        if (cheapest < 0 || own.bytes <= size->bytes) {
            cheapest = i;
            *grown = tried;
            *size = own;
        }
    }
    return cheapest;
}

/* It grows from one element, while it fits a cache or is mostly what each part has to repeat. */
part_plan plan_parts(const bound_expression *of, const step_box *wanted) {
    enum { CACHE_BYTES = 1 << 20, PLENTY_BYTES = 1 << 27 };
    step_box part = *wanted;
    for (int i = 0; i < part.box.shape.rank; i++)
        box_set_axis(&part.box, i, part.box.first[i], 1);
    run_size size = size_of_run(of, &part, 1);
    const double most = greater(2.5 * size.bytes, PLENTY_BYTES);
    for (;;) {
        step_box grown = part;
        run_size next = size;
        const int axis = cheapest_axis(of, &part, &wanted->box, &grown, &next);
        if (axis < 0 || next.bytes > lesser(greater(1.6 * size.bytes, CACHE_BYTES), most))
            return (part_plan){part.box.shape, (int)max64(axis, 0), size};
        part = grown;
        size = next;
    }
}

int64_t part_count(const part_plan *plan, const box *whole) {
    int64_t count = 1;
    for (int i = 0; i < whole->shape.rank; i++)
        count *= ceil_div(whole->shape.size[i], plan->shape.size[i]);
    return count;
}

static box part_at(const part_plan *plan, const box *whole, int64_t index) {
    box part = *whole;
    for (int i = 0; i < whole->shape.rank; i++) {
        const int axis = (plan->fastest_axis + whole->shape.rank - i) % whole->shape.rank;
        const int64_t size = plan->shape.size[axis];
        const int64_t count = ceil_div(whole->shape.size[axis], size);
        const int64_t skipped = index % count * size;
        box_set_axis(&part, axis, whole->first[axis] + skipped,
                     min64(size, whole->shape.size[axis] - skipped));
        index /= count;
    }
    return part;
}

bool evaluate_in_parts(evaluator *team, int team_size, const step_box *wanted,
                       const part_plan *plan, uint32_t salt, ranges result) {
    const int64_t count = part_count(plan, &wanted->box);
    bool agrees = true;
#pragma omp parallel for num_threads(team_size) schedule(guided) reduction(& : agrees)
    for (int64_t index = 0; index < count; index++) {
        evaluator *v = &team[omp_get_thread_num()];
        const step_box part = {wanted->step, part_at(plan, &wanted->box, index)};
        agrees &= evaluator_run(v, &part, 1, index == salt % count ? salt : 0);
        range_view to = dense_view(result, &wanted->box.shape);
        to.shape = part.box.shape;
        for (int i = 0; i < to.shape.rank; i++)
            to.values =
                ranges_from(to.values, (part.box.first[i] - wanted->box.first[i]) * to.stride[i]);
        const range_view from = values_in(v, part.step, &part.box);
        view_copy(&to, &from);
    }
    return agrees;
}
