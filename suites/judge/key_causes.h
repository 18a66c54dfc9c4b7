/* Finds the key that an attention kernel dropped, or that leaked through its mask. */
#ifndef SUITES_JUDGE_KEY_CAUSES_H
#define SUITES_JUDGE_KEY_CAUSES_H

#include "reference/enclose/sum_range.h"
#include "suites/graph/tile.h"

/* For a judged tile with differences. NULL unless one key explains each row that it samples. */
char *name_wrong_key(const tile *part, const arithmetic *how, const mxc_tensor *actual);

#endif
