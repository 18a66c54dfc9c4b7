/* With a batch, every tensor has leading dimensions, and the graph runs on each of its matrices. */
#ifndef SUITES_GRAPH_BATCH_H
#define SUITES_GRAPH_BATCH_H

#include "suites/graph/graph.h"

value_reader read_batch;

#define BATCH_KEY                                                                                  \
    {"batch",                                                                                      \
     "none",                                                                                       \
     CHOICES("none"),                                                                              \
     .read = read_batch,                                                                           \
     .others = "or leading dimensions, such as 4 or 2x8",                                          \
     .flags = ADDED}

batch_shape case_batch(const test_case *c);

bool check_batch(const graph *g, error *err);

/* Makes the tensors of one matrix those of the whole batch. */
void stack_tensors(const batch_shape *batch, tensor_list *list);

#endif
