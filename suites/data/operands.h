/* Data for the operands of a product. docs/gemm.md says what each pattern is for. */
#ifndef SUITES_DATA_OPERANDS_H
#define SUITES_DATA_OPERANDS_H

#include "common/util.h"
#include "suites/data/domain.h"

typedef enum operand_id { OPERAND_A, OPERAND_B, OPERAND_COUNT } operand_id;

typedef struct product_data {
    int pattern; /* negative beside an operand from a file, which means normal data */
    int64_t rows, cols, k;
    const quant_type *types[OPERAND_COUNT], *out;
    domain_id domain;
} product_data;

/* Some rows of an operand. */
typedef struct operand_part {
    const product_data *product;
    operand_id which;
    const quant_type *type;
    region window;
    mxc_tensor codes, scales; /* the scales are plain */
} operand_part;

static inline int64_t operand_row_count(const operand_part *f) {
    return f->which == OPERAND_A ? f->product->rows : f->product->cols;
}

/* Such patterns choose each code and scale; the others are wide data, which is then cast. */
bool is_written_directly(int id);
void operand_write(const operand_part *f, uint64_t seed);

/* The fp32 bits of alpha, before the tensor scales of any casts. */
uint32_t operand_alpha(int id);

void operand_fill_wide(const operand_part *f, uint64_t seed, const mxc_tensor *x);

/* After the cast, and only for the patterns that have NaN or Inf. */
void operand_plant_specials(const operand_part *f, uint64_t seed);

/* Random bits for a purpose and a place. */
typedef struct dice {
    uint32_t salt[4];
} dice;

enum { FOR_ELEMENT, FOR_ROW, FOR_BLOCK, FOR_BOTH_OPERANDS };

dice operand_dice(const operand_part *f, uint64_t seed);

static inline uint32_t roll(const dice *d, int purpose, int64_t row, int64_t index) {
    return hash_at(d->salt[purpose], row, index);
}

scatter operand_scatter(const operand_part *f, uint64_t seed);

/* From -reach to reach. */
static inline int within(uint32_t bits, int reach) {
    return (int)((bits >> 16) * (uint32_t)(2 * reach + 1) >> 16) - reach;
}

/* Whether the operand's values have fp32's range of exponents, or more. */
static inline bool has_full_range(const quant_type *type) {
    return has_fp32_range(type->element) || type->scaling == SCALING_MX;
}

static inline bool both_have_full_range(const product_data *product) {
    return product->domain != DOMAIN_ORDINARY && has_full_range(product->types[OPERAND_A]) &&
           has_full_range(product->types[OPERAND_B]);
}

#endif
