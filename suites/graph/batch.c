#include "suites/graph/batch.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "common/util.h"
#include "suites/graph/operation.h"

enum { MAX_MATRICES = 4096 };

bool read_batch(const key_spec *k, const char *text, key_value *value, error *err) {
    char *copy = text_copy(text);
    int64_t shape[MAX_BATCH_RANK];
    int rank = 0;
    int64_t count = 1;
    for (char *rest = copy; rest && count > 0;) {
        uint64_t size = 0;
        if (rank < MAX_BATCH_RANK && text_to_count(text_trim(strsep(&rest, "xX")), &size) &&
            size <= (uint64_t)(MAX_MATRICES / count))
            count *= shape[rank++] = (int64_t)size;
        else
            count = 0;
    }
    free(copy);
    if (count == 0)
        return FAIL(
            err, "%s is up to %d sizes from 1, such as 2x8, whose product is at most %d; not '%s'",
            k->name, MAX_BATCH_RANK, MAX_MATRICES, text);
    *value = (key_value){text_intern(shape_text(shape, rank)), count};
    return true;
}

batch_shape case_batch(const test_case *c) {
    batch_shape batch = {0};
    for (char *rest = (char *)case_value(c, "batch"); case_number(c, "batch") > 0 && *rest;
         rest += *rest == 'x')
        batch.size[batch.rank++] = (int16_t)strtol(rest, &rest, 10);
    return batch;
}

bool check_batch(const graph *g, error *err) {
    const test_case *c = g->c;
    if (g->batch.rank == 0)
        return true;
    if (g->counts || c->tensor || case_is_sweep(c))
        return FAIL(err,
                    "a batch cannot be of groups, of a tensor that you give, or of a large sweep");
    const int64_t largest = max64(c->rows * c->cols, max64(c->rows, c->cols) * c->k);
    return largest <= MAX_STORED_ELEMENTS / batch_count(&g->batch) ||
           FAIL(err, "the batch is over the limit of 2^34 elements");
}

void stack_tensors(const batch_shape *batch, tensor_list *list) {
    for (int i = 0; i < list->count; i++) {
        list->spec[i].batch = *batch;
        list->spec[i].window.rows *= batch_count(batch);
    }
}
