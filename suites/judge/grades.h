/* Grades a tile's differences by their harm, and under convention=any accepts the harmless ones. */
#ifndef SUITES_JUDGE_GRADES_H
#define SUITES_JUDGE_GRADES_H

#include "suites/graph/operation.h"

/* What is accepted becomes the tile's expected output. The worst difference goes into `found`. */
void grade_tile(const tile *part, const mxc_tensor *actual, harm *found);

/* For a stochastic cast, whose codes are judged afterwards under the scales that this leaves. */
void accept_known_scales(const tile *part, const node *cast, const mxc_tensor *actual);

#endif
