/* Between the importer and its readers of each kind of file. */
#ifndef GOLDEN_IMPORT_FORMATS_H
#define GOLDEN_IMPORT_FORMATS_H

#include <hdf5.h>

#include "golden/import.h"

struct tensor_file {
    unsigned char *bytes; /* the whole file, mapped */
    size_t size;
    hid_t hdf5;
    int count;
    imported_tensor *tensors;
};

/* Copies `tensor` with this name, and works out its rows and columns. NULL if it is too large. */
imported_tensor *import_add(tensor_file *file, const char *name, const imported_tensor *tensor,
                            error *err);

/* 0 for IMPORT_OTHER. */
size_t import_unit_bytes(import_type type);

bool import_npy(tensor_file *file, const char *name, error *err);
bool import_safetensors(tensor_file *file, error *err);
bool import_hdf5(tensor_file *file, const char *path, error *err);
bool import_hdf5_read(const tensor_file *file, const imported_tensor *tensor, region window,
                      void *units, error *err);

#endif
