#include "common/tensor_spec.h"

#include <inttypes.h>

#include "common/text.h"

int64_t batch_count(const batch_shape *batch) {
    int64_t count = 1;
    for (int i = 0; i < batch->rank; i++)
        count *= batch->size[i];
    return count;
}

void batch_indices(const batch_shape *batch, int64_t matrix, int64_t *indices) {
    for (int i = batch->rank - 1; i >= 0; i--) {
        indices[i] = matrix % batch->size[i];
        matrix /= batch->size[i];
    }
}

int spec_shape(const tensor_spec *whole, int64_t shape[MAX_SPEC_RANK]) {
    const int64_t rows = whole->window.rows / batch_count(&whole->batch);
    int rank = 0;
    for (; rank < whole->batch.rank; rank++)
        shape[rank] = whole->batch.size[rank];
    if (!whole->flat)
        shape[rank++] = rows;
    shape[rank++] = whole->window.cols * (whole->flat ? rows : 1);
    return rank;
}

char *shape_text(const int64_t *shape, int rank) {
    char *text = text_copy("");
    for (int i = 0; i < rank; i++)
        text_append(&text, "%s%" PRId64, i ? "x" : "", shape[i]);
    return text;
}
