/*
 * Reading an answer's bits. Nothing is ever converted, since that could round a wrong value right.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/text.h"
#include "common/util.h"
#include "golden/hex.h"
#include "golden/result_file.h"
#include "reference/define/format.h"

static bool holds_bits_of(const imported_tensor *tensor, mxc_format format) {
    if (mxc_unit_bytes(format) == 1)
        return import_holds_codes(tensor, format);
    return (format_is_wide(format) && (int)tensor->type == (int)format) ||
           tensor->type == (mxc_unit_bytes(format) == 4 ? IMPORT_BITS32 : IMPORT_BITS16);
}

/* A row may be split further, as into heads; a vector may have any shape. */
static bool has_shape_of(const imported_tensor *tensor, const tensor_spec *spec) {
    const region *size = &spec->window;
    if (tensor->rows * tensor->cols != size->rows * size->cols)
        return false;
    if (spec->flat || (tensor->rank < 2 && (size->rows == 1 || size->cols == 1)))
        return true;
    int64_t shape[MAX_SPEC_RANK];
    const int rank = spec_shape(spec, shape);
    for (int i = 0; i < rank - 1; i++)
        if (tensor->rank < rank || (int64_t)tensor->extent[i] != shape[i])
            return false;
    return true;
}

/* A file's own FP4 type has the shape of the elements, whichever way mxcheck pairs them. */
static bool read_pairs_down(const tensor_file *file, int index, const mxc_tensor *matrix,
                            error *err) {
    const imported_tensor *tensor = tensor_file_entry(file, index);
    if (ceil_div(tensor->rows, 2) != matrix->rows || tensor->fp4_cols != matrix->cols)
        return FAIL(err,
                    "it is %" PRId64 "x%" PRId64 " elements, which do not make %" PRId64
                    " rows of %" PRId64 " pairs",
                    tensor->rows, tensor->fp4_cols, matrix->rows, matrix->cols);
    mxc_tensor by_row = matrix_new(matrix->format, tensor->rows, tensor->cols);
    const bool read =
        tensor_file_read(file, index, (region){0, 0, by_row.rows, by_row.cols}, &by_row, err);
    const mxc_tensor by_column = matrix_transposed(matrix);
    memset(matrix->data, 0, matrix_bytes(matrix));
    for (int64_t row = 0; row < by_row.rows; row++)
        for (int64_t col = 0; col < matrix->cols; col++)
            matrix_set_element(&by_column, col, row, matrix_element(&by_row, row, col));
    matrix_free(&by_row);
    return read;
}

static bool read_tensor(const tensor_file *file, int index, const tensor_spec *spec,
                        const mxc_tensor *matrix, error *err) {
    const imported_tensor *tensor = tensor_file_entry(file, index);
    if (!holds_bits_of(tensor, spec->format))
        return FAIL(err, "it is %s, not %s or its bit patterns as %d-byte integers",
                    tensor->type_name, format_of(spec->format)->name, mxc_unit_bytes(spec->format));
    if (spec->pairs_down && tensor->fp4_cols)
        return read_pairs_down(file, index, matrix, err);
    if (!has_shape_of(tensor, spec) && spec->flat)
        return FAIL(err, "it has %" PRId64 " elements, but should have %" PRId64,
                    tensor->rows * tensor->cols, matrix->rows * matrix->cols);
    if (!has_shape_of(tensor, spec)) {
        int64_t shape[MAX_SPEC_RANK];
        const int rank = spec_shape(spec, shape);
        return FAIL(err, "it is %s, but should be %s",
                    text_intern(shape_text(tensor->extent, tensor->rank)),
                    text_intern(shape_text(shape, rank)));
    }
    return tensor_file_read(file, index, (region){0, 0, tensor->rows, tensor->cols}, matrix, err);
}

static bool read_raw(FILE *stream, off_t size, const mxc_tensor *matrix, error *err) {
    const size_t wanted = matrix_bytes(matrix);
    return ((size_t)size == wanted && fread(matrix->data, 1, wanted, stream) == wanted) ||
           FAIL(err, "it has %jd bytes, but should have %zu", (intmax_t)size, wanted);
}

static bool read_file(const char *path, const tensor_spec *spec, const mxc_tensor *matrix,
                      error *err) {
    const char *extension = strchrnul(basename(path), '.');
    if (strcasecmp(extension, ".npy") == 0) {
        tensor_file *file = tensor_file_open(path, err);
        const bool read =
            file && (read_tensor(file, 0, spec, matrix, err) || FAIL_IN(err, "%s", path));
        tensor_file_close(file);
        return read;
    }
    const bool hex = strcasecmp(extension, ".hex") == 0;
    struct stat status;
    if ((!hex && strcasecmp(extension, ".bin") != 0) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return FAIL(err, "%s is not a .bin, .hex or .npy file", path);
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return FAIL(err, "%s: %s", path, strerror(errno));
    const bool read =
        hex ? hex_read(stream, matrix, err) : read_raw(stream, status.st_size, matrix, err);
    fclose(stream);
    return read || FAIL_IN(err, "%s", path);
}

bool answer_read(const result_file *given, const answer *item, const tensor_spec *spec,
                 const mxc_tensor *matrix, error *err) {
    return item->path ? read_file(item->path, spec, matrix, err)
                      : read_tensor(given->file, item->index, spec, matrix, err);
}
