#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "common/util.h"
#include "golden/hdf5_io.h"
#include "golden/import_formats.h"
#include "reference/format.h"

size_t import_unit_bytes(import_type type) {
    static const size_t bytes[] = {
        [IMPORT_F32] = 4,    [IMPORT_BF16] = 2,  [IMPORT_F16] = 2,    [IMPORT_F64] = 8,
        [IMPORT_BITS16] = 2, [IMPORT_BYTES] = 1, [IMPORT_BITS32] = 4, [IMPORT_OTHER] = 0};
    return bytes[type];
}

imported_tensor *import_add(tensor_file *file, const char *name, const imported_tensor *tensor,
                            error *err) {
    enum { MAX_NAME = 1024 };
    if (strlen(name) > MAX_NAME) {
        error_set(err, "a tensor's name is over the limit of %d bytes", MAX_NAME);
        return NULL;
    }
    int64_t rows = 1;
    int64_t bound = 1; /* counts an empty dimension as 1, so that no partial product overflows */
    for (int i = 0; i < tensor->rank; i++) {
        const int64_t extent = tensor->extent[i];
        if (extent < 0 || extent > MAX_STORED_ELEMENTS / bound) {
            error_set(err,
                      "tensor '%s' has a negative dimension or is over the limit of 2^34 "
                      "elements",
                      name);
            return NULL;
        }
        bound *= max64(extent, 1);
        rows *= i < tensor->rank - 1 ? extent : 1;
    }
    file->tensors = grown(file->tensors, (size_t)file->count, sizeof *file->tensors);
    imported_tensor *added = &file->tensors[file->count++];
    *added = *tensor;
    added->name = text_copy(name);
    added->rows = rows;
    added->cols = tensor->rank ? tensor->extent[tensor->rank - 1] : 1;
    return added;
}

static bool map_file(tensor_file *file, const char *path, error *err) {
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(err, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(err, "it is not a regular file");
    if (status.st_size == 0)
        return FAIL(err, "it is empty");
    const int descriptor = open(path, O_RDONLY);
    if (descriptor < 0)
        return FAIL(err, "%s", strerror(errno));
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    const int cause = errno;
    close(descriptor);
    if (bytes == MAP_FAILED)
        return FAIL(err, "%s", strerror(cause));
    file->bytes = bytes;
    file->size = (size_t)status.st_size;
    return true;
}

static bool holds(const tensor_file *file, size_t offset, const char *magic) {
    return file->size >= offset + strlen(magic) &&
           memcmp(file->bytes + offset, magic, strlen(magic)) == 0;
}

static bool list_tensors(tensor_file *file, const char *path, error *err) {
    if (holds(file, 0, "\x93NUMPY")) {
        char *name = text_copy(basename(path));
        char *extension = strrchr(name, '.');
        if (extension && extension != name)
            *extension = '\0';
        const bool listed = import_npy(file, name, err);
        free(name);
        return listed;
    }
    hdf5_start();
    if (holds(file, 0, "\x89HDF") || H5Fis_hdf5(path) > 0)
        return import_hdf5(file, path, err);
    if (holds(file, 8, "{"))
        return import_safetensors(file, err);
    if (holds(file, 0, "PK"))
        return FAIL(err, "it is a zip archive (.npz or a PyTorch pickle); save its tensors as "
                         ".safetensors, .npy or HDF5");
    return FAIL(err, "it is truncated, or not a .safetensors, .npy or HDF5 file");
}

tensor_file *tensor_file_open(const char *path, error *err) {
    tensor_file *file = zeroed(1, sizeof *file);
    file->hdf5 = H5I_INVALID_HID;
    if (map_file(file, path, err) && list_tensors(file, path, err) &&
        (file->count > 0 || FAIL(err, "it holds no tensors")))
        return file;
    error_prefix(err, "%s", path);
    tensor_file_close(file);
    return NULL;
}

void tensor_file_close(tensor_file *file) {
    if (!file)
        return;
    for (int i = 0; i < file->count; i++)
        free(file->tensors[i].name);
    if (file->bytes)
        munmap(file->bytes, file->size);
    hdf5_close(file->hdf5);
    free(file->tensors);
    free(file);
}

int tensor_file_count(const tensor_file *file) {
    return file->count;
}

const imported_tensor *tensor_file_entry(const tensor_file *file, int index) {
    return &file->tensors[index];
}

int tensor_file_find(const tensor_file *file, const char *name) {
    for (int i = 0; i < file->count; i++)
        if (strcmp(file->tensors[i].name, name) == 0)
            return i;
    return -1;
}

const imported_tensor *tensor_file_named(const tensor_file *file, const char *name) {
    const int index = tensor_file_find(file, name);
    return index < 0 ? NULL : tensor_file_entry(file, index);
}

bool import_holds_codes(const imported_tensor *tensor, mxc_format format) {
    const mxc_format stated = tensor->byte_format;
    return tensor->type == IMPORT_BYTES && mxc_unit_bytes(format) == 1 &&
           (stated == MXC_F32 || stated == format || (stated == MXC_E4M3 && format == MXC_UE4M3));
}

/* Where a row starts when the first index varies fastest. */
static int64_t fortran_row_start(const imported_tensor *tensor, int64_t row) {
    int64_t start = 0;
    for (int i = tensor->rank - 2; i >= 0; i--) {
        start = start * tensor->extent[i] + row % tensor->extent[i];
        row /= tensor->extent[i];
    }
    return start;
}

static void read_mapped(const tensor_file *file, const imported_tensor *tensor, region window,
                        unsigned char *units) {
    /* Pages are dropped after each strip, or a large checkpoint would fill the resident set. */
    const int64_t strip = tensor->fortran_order ? 1024 : window.cols;
    const int64_t unit = (int64_t)import_unit_bytes(tensor->type);
    const unsigned char *data = file->bytes + tensor->offset;
    for (int64_t left = 0; left < window.cols; left += strip) {
        for (int64_t row = 0; row < window.rows; row++) {
            unsigned char *target = units + row * window.cols * unit;
            if (!tensor->fortran_order) {
                memcpy(target, data + ((window.row + row) * tensor->cols + window.col) * unit,
                       (size_t)(window.cols * unit));
                continue;
            }
            const int64_t start = fortran_row_start(tensor, window.row + row);
            for (int64_t col = left; col < min64(left + strip, window.cols); col++)
                memcpy(target + col * unit,
                       data + (start + (window.col + col) * tensor->rows) * unit, (size_t)unit);
        }
        madvise(file->bytes, file->size, MADV_DONTNEED);
    }
    if (tensor->big_endian)
        swap_bytes(units, window.rows * window.cols, (size_t)unit);
}

static void convert(import_type type, void *units, const mxc_tensor *plane) {
    const int64_t count = plane->rows * plane->cols;
    const mxc_tensor stored = {units, (mxc_format)type, 1, count, 0, 1};
    const mxc_tensor target = {plane->data, plane->format, 1, count, 0, 1};
#pragma omp parallel for if (count > PARALLEL_ELEMENTS)
    for (int64_t i = 0; i < count; i++) {
        REAL(value);
        if (type == IMPORT_F64)
            mpfr_set_d(value, ((const double *)units)[i], MPFR_RNDN);
        else
            format_decode(value, stored.format, plane_get(&stored, 0, i));
        plane_set(&target, 0, i, format_encode(target.format, value, OVERFLOW_TO_INF));
    }
}

bool tensor_file_read(const tensor_file *file, int index, region window, const mxc_tensor *plane,
                      error *err) {
    const imported_tensor *tensor = &file->tensors[index];
    if (window.rows == 0 || window.cols == 0)
        return true;
    const bool as_stored = tensor->type >= IMPORT_BITS16 || (int)tensor->type == (int)plane->format;
    void *units =
        as_stored ? plane->data
                  : zeroed((size_t)(window.rows * window.cols), import_unit_bytes(tensor->type));
    bool read = true;
    if (file->hdf5 >= 0)
        read = import_hdf5_read(file, tensor, window, units, err);
    else
        read_mapped(file, tensor, window, units);
    if (!as_stored) {
        convert(tensor->type, units, plane);
        free(units);
    }
    return read || FAIL_IN(err, "tensor '%s'", tensor->name);
}
