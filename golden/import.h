/* Real tensors from .safetensors, .npy and HDF5 files, each seen as a matrix. */
#ifndef GOLDEN_IMPORT_H
#define GOLDEN_IMPORT_H

#include "common/error.h"
#include "common/plane.h"

enum { MAX_RANK = 32 };

typedef enum import_type {
    IMPORT_F32 = MXC_F32,
    IMPORT_BF16 = MXC_BF16,
    IMPORT_F16 = MXC_F16,
    IMPORT_F64,
    IMPORT_BITS16, /* integers that could be bf16 or f16 bit patterns */
    IMPORT_OTHER
} import_type;

typedef struct imported_tensor {
    char *name;
    import_type type;
    char type_name[32];
    int rank;
    int64_t extent[MAX_RANK];
    int64_t rows, cols; /* the last dimension gives the columns, and all others the rows */
    size_t offset;      /* of the data, in a mapped file */
    bool big_endian, fortran_order;
} imported_tensor;

typedef struct tensor_file tensor_file;

/* The kind of file is told from its contents. */
tensor_file *tensor_file_open(const char *path, error *err);
void tensor_file_close(tensor_file *file);
int tensor_file_count(const tensor_file *file);
const imported_tensor *tensor_file_entry(const tensor_file *file, int index);

/* Fills a dense f32, bf16 or f16 plane, rounding to nearest-even if the stored type differs. */
bool tensor_file_read(const tensor_file *file, int index, region window, const mxc_tensor *plane,
                      error *err);

#endif
