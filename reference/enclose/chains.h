/* The additions and multiplications of an expression that a kernel may make in another order. */
#ifndef REFERENCE_ENCLOSE_CHAINS_H
#define REFERENCE_ENCLOSE_CHAINS_H

#include "reference/define/expression.h"

enum { MAX_LINKS = 16 };

/* The terms or factors that a step is made of. A required rounding ends a chain. */
typedef struct chain_links {
    int count;     /* 0 if the step can be made in only one way */
    int roundings; /* that another order can cost */
    bool is_product;
    struct {
        int step;
        bool divides;
        int fold; /* a sum or matmul within this term, whose accumulator the others may start in */
    } links[MAX_LINKS];
} chain_links;

/* One for each step, for the caller to free. */
chain_links *find_chains(const expression *e);

/* Whether a step's elements are exponentials, times anything. */
bool is_exponential(const expression *e, int place);

/* Whether they are squares, times anything. */
bool is_square(const expression *e, int place);

/* The format that a step's elements are known to have; fp32 for none. */
mxc_format known_format(const expression *e, int place);

#endif
