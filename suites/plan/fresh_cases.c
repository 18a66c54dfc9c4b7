#include "suites/plan/fresh_cases.h"

#include "common/util.h"

/* From 2^least up to 2^most, with each octave equally likely. */
static int64_t log_uniform(uint64_t *dice, int least, int most) {
    const int64_t octave = (int64_t)1 << (least + pick(dice, most - least));
    return octave + pick(dice, octave);
}

static bool one_in(uint64_t *dice, int count) {
    return pick(dice, count) == 0;
}

/* Fast paths need alignment, so most shapes have some; the count of rows seldom matters to them. */
static void draw_shape(test_case *c, uint64_t *dice) {
    static const int alignments[] = {1, 1, 8, 8, 8, 16, 16, 32, 64, 128};
    static const int product_bits[] = {12, 13, 16};
    enum { MATRIX_BITS = 15, LONG_BITS = 11 };
    const int dimensions = has_k(c) ? 3 : 2;
    const int alignment = alignments[pick(dice, COUNT_OF(alignments))];
    const int64_t stretched = one_in(dice, 4) ? pick(dice, dimensions) : -1;
    for (int i = 0; i < dimensions; i++) {
        int64_t size = log_uniform(dice, 0, has_k(c) ? product_bits[i] : MATRIX_BITS);
        if (i == stretched)
            size = log_uniform(dice, LONG_BITS, i < 2 && one_in(dice, 8) ? 24 : 17);
        if (i > 0 || one_in(dice, has_k(c) ? 3 : 2))
            size = next_multiple(size, alignment);
        if (alignment >= 32 && size > 1 && one_in(dice, 8))
            size += 2 * pick(dice, 2) - 1;
        c->size[i] = size;
    }
}

static key_value draw_value(const key_spec *k, const draw_terms *terms, uint64_t *dice) {
    if (k->read == read_integer)
        return key_choice(
            k, (int)max64(log_uniform(dice, 0, exponent_of(k->most)), (int64_t)k->least));
    const bool is_data = !k[1].name;
    if (is_data && terms->pattern != KEY_UNSET)
        return key_choice(k, terms->pattern);
    key_value samples[MAX_SAMPLES];
    const int count = key_samples(k, samples);
    if (strcmp(k->name, "strides") == 0 && !one_in(dice, 4))
        return samples[STRIDES_DENSE];
    key_value value = samples[pick(dice, count)];
    while (is_data && patterns[value.number].exhaustive)
        value = samples[pick(dice, count)];
    return value;
}

void draw_case(test_case *c, const draw_terms *terms, uint64_t *dice) {
    const key_spec *variant = case_key(c, "variant");
    for (const key_spec *k = c->syntax.keys; k->name; k++)
        if (k->flags & SWEPT && k != variant && !is_pinned(terms->pins, (int)(k - c->syntax.keys)))
            c->value[k - c->syntax.keys] = draw_value(k, terms, dice);
    /* Many groups are work even with no rows. */
    memset(c->size, 0, sizeof c->size);
    const double most = case_work(c) + terms->most_work;
    do
        draw_shape(c, dice);
    while (case_work(c) > most);
    /* Last, so that what has been learned of the kernel changes nothing else. */
    const int pinned = case_variant(&terms->pins->c);
    if (pinned == VARIANT_ALL || (pinned == KEY_UNSET && terms->variants > 1 && one_in(dice, 2)))
        case_set_variant(c, VARIANT_FIRST + (int)pick(dice, terms->variants));
    else if (pinned == KEY_UNSET)
        case_set_variant(c, VARIANT_DEFAULT);
}

void draw_neighbour(test_case *c, const draw_terms *terms, uint64_t *dice) {
    const int64_t dimension = pick(dice, has_k(c) ? 3 : 2);
    const int64_t size = max64(c->size[dimension], 1);
    const int64_t alignment = min64(size & -size, 8 << pick(dice, 5));
    c->size[dimension] = next_multiple(size / 2 + 1 + pick(dice, size), alignment);
    if (case_work(c) > terms->most_work)
        c->size[dimension] = size;
}

void draw_near_limit(test_case *c, uint64_t *dice) {
    const int64_t limit = (int64_t)1 << 31;
    const int dimensions = has_k(c) ? 3 : 2;
    const int64_t down = pick(dice, 2);
    const int64_t across = has_k(c) && one_in(dice, 2) ? 2 : 1 - down;
    for (int i = 0; i < dimensions; i++)
        c->size[i] = 8 << pick(dice, 4);
    c->size[across] = one_in(dice, 2) ? (int64_t)1 << (11 + pick(dice, 8))
                                      : next_multiple(log_uniform(dice, 11, 18), 32);
    const int64_t step = (int64_t)1 << pick(dice, 8);
    const int64_t rows = (limit - 1) / c->size[across] / step * step;
    c->size[down] = one_in(dice, 2) ? rows : rows + step * (2 + pick(dice, 64));
}
