#include <stdlib.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/util.h"
#include "golden/golden.h"
#include "golden/hdf5_io.h"
#include "reference/define/format.h"

struct golden_writer {
    atomic_file target;
    hid_t file;
    uint64_t case_count;
    tensor_list tensors; /* of the open case */
    hid_t datasets[MAX_TENSORS];
};

static bool put_attribute(hid_t object, const char *name, hid_t type, const void *value,
                          error *err) {
    const hid_t space = H5Screate(H5S_SCALAR);
    const hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool written = (attribute >= 0 && H5Awrite(attribute, type, value) >= 0) ||
                         HDF5_FAIL(err, "cannot write an attribute");
    hdf5_close(attribute);
    hdf5_close(space);
    return written;
}

static bool put_text(hid_t object, const char *name, const char *text, error *err) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    const bool written = put_attribute(object, name, type, (const void *)&text, err);
    hdf5_close(type);
    return written;
}

static bool put_count(hid_t object, const char *name, uint64_t count, error *err) {
    return put_attribute(object, name, H5T_STD_U64LE, &count, err);
}

/* Without timestamps, the same arguments give the same bytes. */
static hid_t timeless(hid_t list_class) {
    const hid_t list = H5Pcreate(list_class);
    H5Pset_obj_track_times(list, false);
    return list;
}

golden_writer *golden_create(const char *path, const char *generator, const char *origin,
                             uint64_t seed, error *err) {
    hdf5_start();
    golden_writer *writer = xcalloc(1, sizeof *writer);
    if (!atomic_file_begin(&writer->target, path, err)) {
        free(writer);
        return NULL;
    }
    const hid_t creation = timeless(H5P_FILE_CREATE);
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    /* The 1.10 structures carry checksums, and every later HDF5 reads them. */
    const hid_t access_list = hdf5_file_access();
    H5Pset_libver_bounds(access_list, H5F_LIBVER_V110, H5F_LIBVER_V110);
    writer->file = H5Fcreate(writer->target.draft, H5F_ACC_TRUNC, creation, access_list);
    const bool created = (writer->file >= 0 || HDF5_FAIL(err, "cannot create the file")) &&
                         put_count(writer->file, "format_version", GOLDEN_FORMAT_VERSION, err) &&
                         put_text(writer->file, "generator", generator, err) &&
                         put_text(writer->file, "origin", origin, err) &&
                         put_count(writer->file, "seed", seed, err);
    hdf5_close(access_list);
    hdf5_close(creation);
    if (created)
        return writer;
    golden_finish(writer, false, err);
    return NULL;
}

bool golden_define(golden_writer *writer, const char *name, const char *text, error *err) {
    char *attribute = text_format(GOLDEN_DEFINITION, name);
    const bool written =
        H5Aexists(writer->file, attribute) > 0 || put_text(writer->file, attribute, text, err);
    free(attribute);
    return written;
}

static hid_t stored_type(mxc_format format) {
    if (format == MXC_F32)
        return H5T_IEEE_F32LE;
    if (format == MXC_INT32 || format == MXC_INT64)
        return format == MXC_INT32 ? H5T_STD_I32LE : H5T_STD_I64LE;
    return mxc_unit_bytes(format) == 2 ? H5T_STD_U16LE : H5T_STD_U8LE;
}

static hid_t create_dataset(hid_t folder, const tensor_spec *spec, bool compress) {
    enum { WORTH_COMPRESSING = 256, MAX_CHUNK_UNITS = 1 << 23 };
    const hid_t space = hdf5_space(spec);
    const hid_t creation = timeless(H5P_DATASET_CREATE);
    const int64_t units = spec->window.rows * spec->window.cols;
    if (compress && units >= WORTH_COMPRESSING && units <= MAX_CHUNK_UNITS) {
        hsize_t extent[MAX_SPEC_RANK];
        const int rank = H5Sget_simple_extent_dims(space, extent, NULL);
        H5Pset_chunk(creation, rank, extent);
        H5Pset_deflate(creation, 1);
    }
    const hid_t dataset = H5Dcreate2(folder, spec->name, stored_type(spec->format), space,
                                     H5P_DEFAULT, creation, H5P_DEFAULT);
    hdf5_close(creation);
    hdf5_close(space);
    return dataset;
}

bool golden_begin_case(golden_writer *writer, const char *text, const tensor_list *whole,
                       bool compress, error *err) {
    const hid_t creation = timeless(H5P_GROUP_CREATE);
    const hid_t group = H5Gcreate2(writer->file, text, H5P_DEFAULT, creation, H5P_DEFAULT);
    bool created = (group >= 0 || HDF5_FAIL(err, "cannot create a group")) &&
                   put_text(group, "case", text, err);
    writer->tensors = *whole;
    for (int i = 0; i < whole->count; i++) {
        const tensor_spec *spec = &whole->spec[i];
        const char *name = golden_folder(spec);
        const hid_t folder = H5Lexists(group, name, H5P_DEFAULT) > 0
                                 ? H5Gopen2(group, name, H5P_DEFAULT)
                                 : H5Gcreate2(group, name, H5P_DEFAULT, creation, H5P_DEFAULT);
        writer->datasets[i] = create_dataset(folder, spec, compress);
        created =
            created && put_text(writer->datasets[i], "format", format_of(spec->format)->name, err);
        hdf5_close(folder);
    }
    hdf5_close(group);
    hdf5_close(creation);
    return created;
}

bool golden_write(golden_writer *writer, int tensor, region window, const mxc_tensor *matrix,
                  error *err) {
    if (window.rows == 0 || window.cols == 0)
        return true;
    const tensor_spec *whole = &writer->tensors.spec[tensor];
    const hid_t selection = hdf5_window(whole, window);
    const hid_t memory = hdf5_space(&(tensor_spec){.window = window, .flat = whole->flat});
    const bool written = H5Dwrite(writer->datasets[tensor], stored_type(whole->format), memory,
                                  selection, H5P_DEFAULT, matrix->data) >= 0 ||
                         HDF5_FAIL(err, "cannot write");
    hdf5_close(memory);
    hdf5_close(selection);
    return written;
}

static bool close_datasets(golden_writer *writer, bool intact, error *err) {
    for (int i = 0; i < writer->tensors.count; i++)
        if (H5Dclose(writer->datasets[i]) < 0 && intact)
            intact = HDF5_FAIL(err, "cannot write");
    writer->tensors.count = 0;
    return intact;
}

/* Chunks arrive in any order, so the digest is taken by reading the dataset back. */
bool golden_end_case(golden_writer *writer, error *err) {
    bool sealed = true;
    for (int i = 0; sealed && i < writer->tensors.count; i++) {
        char digest[DIGEST_TEXT];
        sealed = hdf5_digest(writer->datasets[i], &writer->tensors.spec[i], digest, err) &&
                 put_text(writer->datasets[i], "digest", digest, err);
    }
    writer->case_count++;
    return close_datasets(writer, sealed, err);
}

bool golden_finish(golden_writer *writer, bool complete, error *err) {
    complete = close_datasets(writer, complete, err) &&
               put_count(writer->file, "cases", writer->case_count, err);
    if (H5Fclose(writer->file) < 0 && complete)
        complete = HDF5_FAIL(err, "cannot write");
    complete = atomic_file_end(&writer->target, complete, err);
    free(writer);
    return complete;
}
