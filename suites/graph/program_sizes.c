/* How a program depends on its sizes, which is learned by giving its steps shapes at a few. */
#include <math.h>
#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"
#include "suites/graph/program.h"

tensor_shape *program_shapes(const program *p, const int64_t *variables, error *err) {
    tensor_shape *shapes = check_alloc(malloc((size_t)p->e.count * sizeof *shapes));
    int failed = 0;
    if (expression_shapes(&p->e, variables, shapes, &failed, err))
        return shapes;
    free(shapes);
    error_prefix(err, "%s:%d", p->definition->label, p->e.steps[failed].line);
    return NULL;
}

/* In elements of a cast. */
static double step_work(const expression_step *s, const tensor_shape *shapes,
                        const tensor_shape *own) {
    const tensor_shape *x = &shapes[s->from[0]];
    if (s->function == FN_MATMUL)
        return (double)own->count * (double)x->size[x->rank - 1] / 16;
    if (s->function == FN_WEIGHTS)
        return 2 * (double)own->count;
    const bool is_elementary = s->function >= FN_EXP && s->function <= FN_COS;
    return (double)own->count * (s->is_output                               ? 2
                                 : is_elementary || s->function == FN_INPUT ? 1
                                                                            : 0.25);
}

static bool uses_variable(const program *p, int variable) {
    for (int i = 0; i < p->e.count; i++) {
        const expression_step *s = &p->e.steps[i];
        for (int j = 0; j < s->parameter_count + functions[s->function].operands; j++) {
            const expression_step *used =
                &p->e.steps[j < s->parameter_count ? s->parameters[j]
                                                   : s->from[j - s->parameter_count]];
            if (used->function == FN_VARIABLE && used->index == variable)
                return true;
        }
    }
    return false;
}

/* A part must hold whole blocks and whole bytes, which run along the rows of N alone. */
static bool can_cut(const quant_type *type, int dimension, bool is_across) {
    if (type->scaling == SCALING_NONE)
        return format_per_unit(type->element) == 1 || dimension == 1 || !is_across;
    if (is_across)
        return dimension == 1 && 128 % block_shape(type).col == 0;
    return dimension == 0 && type->scaling != SCALING_SCALAR;
}

static void find_cuts(program *p, int dimension, const tensor_shape *at, const tensor_shape *other,
                      int64_t size) {
    p->separates[dimension] = expression_separates(&p->e, at, other, p->probe[dimension], size);
    for (int pass = 0; pass < 2; pass++)
        for (program_tensor *t = p->tensors; t < p->tensors + p->tensor_count; t++) {
            const bool is_across =
                stored_size(&at[t->step]).col != stored_size(&other[t->step]).col;
            if (at[t->step].count == other[t->step].count)
                continue;
            p->separates[dimension] &= can_cut(&t->type, dimension, is_across);
            if (pass && p->separates[dimension])
                *(is_across ? &t->across : &t->down) = p->contract.syntax.dimensions[dimension];
        }
}

static void vary(program *p, int variable, const tensor_shape *at) {
    const size_rule free_rule = {.multiple = variable < MAX_DIMENSIONS
                                                 ? p->sizes.of[variable].multiple
                                                 : p->probe[variable]};
    int64_t sizes[MAX_VARIABLES];
    memcpy(sizes, p->probe, sizeof sizes);
    sizes[variable] = size_rounded(&free_rule, 2 * p->probe[variable] + 1, false);
    tensor_shape *other = program_shapes(p, sizes, &(error){""});
    if (other && variable < COUNT_OF(p->separates))
        find_cuts(p, variable, at, other, sizes[variable]);
    for (int i = 0; other && i < p->e.count; i++) {
        const expression_step *s = &p->e.steps[i];
        const double growth = greater(step_work(s, other, &other[i]) / step_work(s, at, &at[i]), 1);
        const double ratio = (double)sizes[variable] / (double)p->probe[variable];
        p->work[i].power[variable] = (int8_t)lesser(rint(log(growth) / log(ratio)), MAX_AXES);
        p->work[i].coefficient /= pow((double)p->probe[variable], p->work[i].power[variable]);
    }
    free(other);
}

static void merge_work(program *p) {
    for (int i = 0; i < p->e.count; i++) {
        int same = 0;
        while (same < p->work_count &&
               memcmp(p->work[same].power, p->work[i].power, MAX_VARIABLES) != 0)
            same++;
        if (same == p->work_count)
            p->work[p->work_count++] = p->work[i];
        else
            p->work[same].coefficient += p->work[i].coefficient;
    }
}

bool survey_program(program *p, error *err) {
    /* Primes, so that no two sizes are equal, or divisible, by chance. */
    static const int64_t primes[MAX_DIMENSIONS] = {257, 263, 269};
    const int count = case_variables(&p->contract, p->probe);
    for (int i = 0; i < MAX_DIMENSIONS; i++) {
        if (p->contract.syntax.dimensions[i] && !uses_variable(p, i))
            p->sizes.of[i] = (size_rule){.least = 1, .most = 1};
        p->probe[i] = size_rounded(&p->sizes.of[i], primes[i], false);
    }
    tensor_shape *at = program_shapes(p, p->probe, err);
    if (!at)
        return FAIL(err, "%s, at sizes that the definition allows", text_interned(err->text));
    p->work = xcalloc((size_t)p->e.count, sizeof *p->work);
    for (int i = 0; i < p->e.count; i++) {
        p->work[i].coefficient = step_work(&p->e.steps[i], at, &at[i]);
        p->has_matmul |= p->e.steps[i].function == FN_MATMUL;
    }
    for (int i = 0; i < count; i++)
        vary(p, i, at);
    merge_work(p);
    free(at);
    return true;
}

double program_work(const test_case *c) {
    const program *p = program_of(c);
    int64_t variables[MAX_VARIABLES];
    const int count = case_variables(c, variables);
    double work = p->mistake ? (double)c->rows * (double)c->cols : 0;
    for (const work_term *term = p->work; term != END_OF(p->work, p->work_count); term++) {
        double product = term->coefficient;
        for (int i = 0; i < count; i++)
            for (int power = 0; power < term->power[i]; power++)
                product *= (double)variables[i];
        work += product;
    }
    return work;
}
