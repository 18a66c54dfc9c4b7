#include "suites/run/buffer.h"

#include <stdlib.h>

#include "common/text.h"
#include "common/util.h"

enum { ALIGNMENT = 256 };

/* Each tensor gets its own padding, so that using one's stride for another shows. */
static int64_t padded_length(int64_t length, int unit, int index, strides_mode strides) {
    const int64_t vector = 16 / unit;
    if (strides == STRIDES_PADDED)
        return next_multiple(length, vector) + vector * (1 + index);
    return strides == STRIDES_ODD ? (length + 1 + 2 * (int64_t)index) | 1 : length;
}

void buffer_place(buffer *b, char *allocation) {
    b->allocation = allocation;
    b->contents.start = allocation + b->before;
    b->tensor.data = b->contents.start;
}

static void describe_layout(buffer *b, const tensor_spec *spec) {
    b->rank = spec_shape(spec, b->shape);
    b->strides[spec->batch.rank] = b->tensor.row_stride;
    b->strides[b->rank - 1] = b->tensor.col_stride;
    int64_t stride = b->matrix_stride;
    for (int i = spec->batch.rank - 1; i >= 0; i--) {
        b->strides[i] = stride;
        stride *= b->shape[i];
    }
}

buffer buffer_plan(const device *d, const tensor_spec *spec, int index, strides_mode strides,
                   bool guarded) {
    /* A guard band takes a whole overhanging tile of rows, within reason. */
    enum { GUARD_LINES = 128, MIN_GUARD = 8 << 10 };
    const bool flipped = spec->is_scale ? strides == STRIDES_TRANSPOSED_SCALES
                                        : strides == STRIDES_TRANSPOSED && !spec->is_output;
    const bool col_major = !spec->flat && spec->col_major != flipped;
    const int unit = mxc_unit_bytes(spec->format);
    const int64_t matrices = batch_count(&spec->batch);
    const int64_t rows = spec->window.rows / matrices;
    const int64_t lines = col_major ? spec->window.cols : rows;
    const int64_t length = col_major ? rows : spec->window.cols;
    const int64_t pitch =
        spec->flat || !length ? length : padded_length(length, unit, index, strides);
    const int64_t wanted = max64(MIN_GUARD, min64(MAX_GUARD, GUARD_LINES * pitch * unit));
    const size_t guard = guarded ? (size_t)next_multiple(wanted, ALIGNMENT) : 0;
    const bool offset = strides == (spec->is_output ? STRIDES_OFFSET_OUT : STRIDES_OFFSET_IN);
    buffer b = {.device = d,
                .name = spec->name,
                .col_major = col_major,
                .before = guard + (size_t)(offset ? unit : 0),
                .after = guard,
                .contents = {NULL, (size_t)(length * unit), (size_t)(length ? matrices * lines : 0),
                             (size_t)(pitch * unit)},
                .tensor = {NULL, spec->format, rows, spec->window.cols, col_major ? 1 : pitch,
                           col_major ? pitch : 1},
                .matrix_stride = lines * pitch};
    describe_layout(&b, spec);
    b.tensor.data = (void *)(ALIGNMENT + b.before); /* NOLINT(performance-no-int-to-ptr) */
    return b;
}

static size_t span(const buffer *b) {
    const byte_rows *rows = &b->contents;
    return rows->count ? (rows->count - 1) * rows->pitch + rows->width : 0;
}

size_t buffer_bytes(const buffer *b) {
    return b->before + span(b) + b->after;
}

bool buffer_allocate(buffer *b) {
    b->allocation = b->device->allocate(buffer_bytes(b));
    if (b->allocation)
        buffer_place(b, b->allocation);
    return b->allocation != NULL;
}

void buffer_release(buffer *b) {
    if (b->allocation)
        b->device->release(b->allocation);
    b->allocation = NULL;
}

enum { BEFORE, PADDING, AFTER, SURROUNDINGS };

static byte_rows surrounding(const buffer *b, int which) {
    const byte_rows *rows = &b->contents;
    if (which == BEFORE)
        return (byte_rows){b->allocation, b->before, 1, b->before};
    if (which == AFTER)
        return (byte_rows){rows->start + span(b), b->after, 1, b->after};
    return (byte_rows){rows->start + (rows->count ? rows->width : 0), rows->pitch - rows->width,
                       rows->count ? rows->count - 1 : 0, rows->pitch};
}

void buffer_poison_surroundings(const buffer *b, uint8_t poison) {
    for (int which = 0; which < SURROUNDINGS; which++)
        b->device->fill(surrounding(b, which), poison);
}

void buffer_poison_contents(const buffer *b, uint8_t poison) {
    b->device->fill(b->contents, poison);
}

/* The index of the first byte of `rows` that is not `poison`, or -1. */
static int64_t first_changed(const device *d, byte_rows rows, uint8_t poison) {
    enum { BATCH_BYTES = 16 << 20 };
    if (rows.width == 0 || rows.count == 0)
        return -1;
    const size_t batch_lines =
        (size_t)min64((int64_t)rows.count, BATCH_BYTES / (int64_t)rows.width + 1);
    uint8_t *bytes = check_alloc(malloc(batch_lines * rows.width));
    int64_t found = -1;
    for (size_t line = 0; line < rows.count && found < 0; line += batch_lines) {
        const size_t lines = (size_t)min64((int64_t)batch_lines, (int64_t)(rows.count - line));
        d->download(bytes,
                    (byte_rows){rows.start + line * rows.pitch, rows.width, lines, rows.pitch});
        if (bytes[0] == poison && memcmp(bytes, bytes + 1, lines * rows.width - 1) == 0)
            continue;
        size_t i = 0;
        while (bytes[i] == poison)
            i++;
        found = (int64_t)(line * rows.width + i);
    }
    free(bytes);
    return found;
}

void buffer_sieve_guards(const buffer *b, uint8_t poison, sieve_job *job) {
    for (int which = BEFORE; which <= AFTER; which += AFTER - BEFORE) {
        const byte_rows band = surrounding(b, which);
        job->steps[job->count++] =
            (sieve_step){CHECK_BYTES, (int64_t)band.width, .codes.data = band.start,
                         .word = poison * 0x01010101U};
    }
}

char *buffer_find_stray_write(const buffer *b, uint8_t poison, bool in_guards) {
    for (int which = AFTER; which >= BEFORE; which--) {
        const byte_rows rows = surrounding(b, which);
        const int64_t changed =
            in_guards || which == PADDING ? first_changed(b->device, rows, poison) : -1;
        if (changed < 0)
            continue;
        const size_t at = (size_t)changed;
        if (which == BEFORE)
            return text_format("wrote before the start of %s, at byte -%zu", b->name,
                               rows.width - at);
        if (which == AFTER)
            return text_format("wrote past the end of %s, at byte +%zu", b->name, at);
        return text_format("wrote into the padding of %s, after %s %zu", b->name,
                           b->col_major ? "column" : "row", at / rows.width);
    }
    return NULL;
}

static byte_rows window_rows(const buffer *b, int64_t row, int64_t col, const mxc_tensor *matrix) {
    const int64_t unit = mxc_unit_bytes(matrix->format);
    const int64_t height = max64(b->tensor.rows, 1);
    const int64_t offset = row / height * b->matrix_stride + row % height * b->tensor.row_stride +
                           col * b->tensor.col_stride;
    return (byte_rows){b->contents.start + offset * unit,
                       (size_t)((b->col_major ? matrix->rows : matrix->cols) * unit),
                       (size_t)(b->col_major ? matrix->cols : matrix->rows), b->contents.pitch};
}

static mxc_tensor new_col_major(const mxc_tensor *like) {
    const mxc_tensor turned = matrix_new(like->format, like->cols, like->rows);
    return matrix_transposed(&turned);
}

void buffer_upload(const buffer *b, int64_t row, int64_t col, const mxc_tensor *matrix) {
    mxc_tensor staged = b->col_major ? new_col_major(matrix) : *matrix;
    if (b->col_major)
        matrix_copy(&staged, matrix);
    b->device->upload(window_rows(b, row, col, matrix), staged.data);
    if (b->col_major)
        matrix_free(&staged);
}

void buffer_download(const buffer *b, int64_t row, int64_t col, const mxc_tensor *matrix) {
    mxc_tensor staged = b->col_major ? new_col_major(matrix) : *matrix;
    b->device->download(staged.data, window_rows(b, row, col, matrix));
    if (b->col_major) {
        matrix_copy(matrix, &staged);
        matrix_free(&staged);
    }
}

void buffer_copy(const buffer *to, const buffer *from) {
    enum { SIDE = 1 << 12 };
    for (int64_t i = 0; i < tile_count(&from->tensor, SIDE, SIDE); i++) {
        const region part = tile_at(&from->tensor, SIDE, SIDE, i);
        mxc_tensor staged = matrix_new(from->tensor.format, part.rows, part.cols);
        buffer_download(from, part.row, part.col, &staged);
        buffer_upload(to, part.row, part.col, &staged);
        matrix_free(&staged);
    }
}
