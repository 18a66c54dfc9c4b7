#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <xxhash.h>

#include "common/text.h"
#include "common/util.h"
#include "golden/golden.h"
#include "golden/hdf5_io.h"
#include "reference/define/format.h"

typedef struct stored_case {
    char *group, *text;
} stored_case;

struct golden_file {
    hid_t file;
    bool versioned; /* else written by another program, and digests are optional */
    int count;
    stored_case *cases;
    error *listing_error;
};

static bool get_count(hid_t object, const char *name, int64_t *count, error *err) {
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    const hid_t space = H5Aget_space(attribute);
    const bool read = H5Sget_simple_extent_npoints(space) == 1 &&
                      H5Aread(attribute, H5T_NATIVE_INT64, count) >= 0;
    hdf5_close(space);
    hdf5_close(attribute);
    return read || FAIL(err, "corrupt: the attribute '%s' is missing or not a number", name);
}

static bool check_version(golden_file *golden, error *err) {
    const htri_t has_version = H5Aexists(golden->file, "format_version");
    if (has_version < 0)
        return HDF5_FAIL(err, "corrupt");
    golden->versioned = has_version > 0 || H5Aexists(golden->file, "cases") > 0;
    int64_t version = GOLDEN_FORMAT_VERSION;
    if (golden->versioned && !get_count(golden->file, "format_version", &version, err))
        return false;
    if (version > GOLDEN_FORMAT_VERSION)
        return FAIL(err,
                    "its format version is %" PRId64 ", newer than the %d that this mxcheck "
                    "reads; upgrade mxcheck",
                    version, GOLDEN_FORMAT_VERSION);
    return version >= 1 || FAIL(err, "corrupt: there is no format version %" PRId64, version);
}

static bool add_case(golden_file *golden, const char *name, const H5L_info_t *link, error *err) {
    if (link->type != H5L_TYPE_HARD)
        return FAIL(err, "it is a link, which is not followed");
    const hid_t group = H5Gopen2(golden->file, name, H5P_DEFAULT);
    if (group < 0)
        return HDF5_FAIL(err, "corrupt, or not the group of a golden case");
    char *text = hdf5_text_attribute(group, "case");
    hdf5_close(group);
    if (!text)
        return FAIL(err, "corrupt, or not a golden case: no readable string attribute 'case'");
    golden->cases = array_grow(golden->cases, (size_t)golden->count, sizeof *golden->cases);
    golden->cases[golden->count++] = (stored_case){text_copy(name), text};
    return !golden->versioned || strcmp(name, text) == 0 ||
           FAIL(err, "corrupt: its attribute 'case' says '%s'", text);
}

static herr_t visit_case(hid_t root, const char *name, const H5L_info_t *link, void *data) {
    (void)root;
    golden_file *golden = data;
    if (add_case(golden, name, link, golden->listing_error))
        return 0;
    error_prefix(golden->listing_error, "%s", name);
    return 1;
}

static bool list_cases(golden_file *golden, error *err) {
    const hid_t root = H5Gopen2(golden->file, "/", H5P_DEFAULT);
    const hid_t creation = H5Gget_create_plist(root);
    unsigned order = 0;
    H5Pget_link_creation_order(creation, &order);
    hdf5_close(creation);
    hdf5_close(root);
    golden->listing_error = err;
    const herr_t stopped = H5Literate(golden->file, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME,
                                      H5_ITER_INC, NULL, visit_case, golden);
    if (stopped)
        return stopped < 0 && HDF5_FAIL(err, "corrupt");

    int64_t promised = golden->count;
    if (golden->versioned && !get_count(golden->file, "cases", &promised, err))
        return false;
    if (promised != golden->count)
        return FAIL(err, "corrupt: it holds %d cases, but its attribute 'cases' says %" PRId64,
                    golden->count, promised);
    return golden->count > 0 || FAIL(err, "it holds no cases");
}

golden_file *golden_open(const char *path, error *err) {
    golden_file *golden = xcalloc(1, sizeof *golden);
    golden->file = hdf5_open_file(path, false, err);
    if (golden->file >= 0 && check_version(golden, err) && list_cases(golden, err))
        return golden;
    error_prefix(err, "%s", path);
    golden_close(golden);
    return NULL;
}

bool golden_has_origin(const char *path, const char *origin) {
    const hid_t file = hdf5_open_file(path, false, &(error){""});
    char *stated = file < 0 ? NULL : hdf5_text_attribute(file, "origin");
    const bool same = stated && strcmp(stated, origin) == 0;
    free(stated);
    hdf5_close(file);
    return same;
}

void golden_close(golden_file *file) {
    if (!file)
        return;
    for (int i = 0; i < file->count; i++) {
        free(file->cases[i].group);
        free(file->cases[i].text);
    }
    hdf5_close(file->file);
    free(file->cases);
    free(file);
}

char *golden_definition(const golden_file *file, const char *name) {
    char *attribute = text_format(GOLDEN_DEFINITION, name);
    char *text = hdf5_text_attribute(file->file, attribute);
    free(attribute);
    return text;
}

int golden_case_count(const golden_file *file) {
    return file->count;
}

const char *golden_case_text(const golden_file *file, int index) {
    return file->cases[index].text;
}

const char *golden_case_group(const golden_file *file, int index) {
    return file->cases[index].group;
}

bool golden_holds(const golden_file *file, const tensor_spec *spec) {
    return !spec->bound || file->versioned;
}

static hid_t open_tensor(golden_file *file, int index, const tensor_spec *spec, error *err) {
    char *path = text_format("%s/%s/%s", file->cases[index].group, golden_folder(spec), spec->name);
    const hid_t dataset = hdf5_open_dataset(file->file, path, err);
    free(path);
    return dataset;
}

static bool check_type(hid_t dataset, mxc_format format, error *err) {
    const char *name = format_of(format)->name;
    const hid_t type = H5Dget_type(dataset);
    const H5T_class_t type_class = H5Tget_class(type);
    mxc_format own = MXC_F32;
    /* HDF5's FP4 is not packed, so it cannot have the stored shape. */
    const bool as_float = hdf5_float_format(type, &own) && format_per_unit(own) == 1 &&
                          own == (format == MXC_UE4M3 ? MXC_E4M3 : format);
    const bool fits = H5Tget_size(type) == (size_t)mxc_unit_bytes(format) &&
                      (type_class == H5T_INTEGER || as_float);
    hdf5_close(type);
    if (!fits)
        return FAIL(err, "its HDF5 type cannot hold %s bit patterns", name);
    char *stated = hdf5_text_attribute(dataset, "format");
    const bool agrees = !stated || strcasecmp(stated, name) == 0 ||
                        FAIL(err, "its format is '%s', but the case needs %s", stated, name);
    free(stated);
    return agrees;
}

static bool check_shape(hid_t dataset, const tensor_spec *spec, error *err) {
    const hid_t stored = H5Dget_space(dataset);
    const hid_t wanted = hdf5_space(spec);
    hsize_t stored_extent[H5S_MAX_RANK] = {0};
    hsize_t wanted_extent[H5S_MAX_RANK] = {0};
    const bool same = H5Sget_simple_extent_dims(stored, stored_extent, NULL) ==
                          H5Sget_simple_extent_dims(wanted, wanted_extent, NULL) &&
                      memcmp(stored_extent, wanted_extent, sizeof stored_extent) == 0;
    hdf5_close(wanted);
    hdf5_close(stored);
    const region *size = &spec->window;
    if (!same) {
        int64_t shape[MAX_SPEC_RANK];
        const int rank = spec_shape(spec, shape);
        return FAIL(err, "its shape is not the %s%s that the case needs", rank == 1 ? "flat " : "",
                    text_intern(shape_text(shape, rank)));
    }
    return size->rows * size->cols == 0 || H5Dget_storage_size(dataset) > 0 ||
           FAIL(err, "corrupt: it has a shape but no data");
}

static bool check_digest(hid_t dataset, const char *computed, bool required, error *err) {
    char *stated = hdf5_text_attribute(dataset, "digest");
    const bool agrees = stated ? strcmp(stated, computed) == 0 : !required;
    if (!agrees)
        error_set(err, "corrupt: the data's digest is %s, but the stored one is %s", computed,
                  stated ? stated : "missing");
    free(stated);
    return agrees;
}

bool golden_check_case(golden_file *file, int index, const tensor_list *whole,
                       case_digests *digests, error *err) {
    *digests = (case_digests){0, 0};
    for (int i = 0; i < whole->count; i++) {
        const tensor_spec *spec = &whole->spec[i];
        if (!golden_holds(file, spec))
            continue;
        char digest[DIGEST_TEXT];
        const hid_t dataset = open_tensor(file, index, spec, err);
        const bool sound = dataset >= 0 && check_type(dataset, spec->format, err) &&
                           check_shape(dataset, spec, err) &&
                           hdf5_digest(dataset, spec, digest, err) &&
                           check_digest(dataset, digest, file->versioned, err);
        hdf5_close(dataset);
        if (!sound)
            return FAIL_IN(err, "%s/%s", golden_folder(spec), spec->name);
        uint64_t *combined = spec->is_output ? &digests->expected : &digests->inputs;
        *combined = XXH3_64bits_withSeed(digest, strlen(digest), *combined);
    }
    return true;
}

bool golden_read(golden_file *file, int index, const tensor_spec *whole, region window,
                 const mxc_tensor *matrix, error *err) {
    const hid_t dataset = open_tensor(file, index, whole, err);
    const hid_t selection = hdf5_window(whole, window);
    const bool read = dataset >= 0 && hdf5_read_bits(dataset, selection, matrix->data,
                                                     window.rows * window.cols, err);
    hdf5_close(selection);
    hdf5_close(dataset);
    return read;
}
