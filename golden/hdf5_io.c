#include "golden/hdf5_io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <lzf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/text.h"
#include "common/util.h"
#include "golden/file_kind.h"
#include "reference/define/format.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored units are little-endian");

/* h5py's own compression. Its third parameter is the size of a chunk. */
static size_t undo_lzf(unsigned flags, size_t parameter_count, const unsigned *parameters,
                       size_t stored, size_t *room, void **buffer) {
    if (!(flags & H5Z_FLAG_REVERSE) || parameter_count < 3 || stored == 0 || stored > UINT_MAX)
        return 0;
    void *plain = H5allocate_memory(parameters[2], false);
    if (!plain ||
        lzf_decompress(*buffer, (unsigned)stored, plain, parameters[2]) != parameters[2]) {
        H5free_memory(plain);
        return 0;
    }
    H5free_memory(*buffer);
    *buffer = plain;
    *room = parameters[2];
    return *room;
}

void hdf5_start(void) {
    /* Its exit handler crashes on a file that failed to close, as on a full disk. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    H5PLset_loading_state(0);
    /* h5py may share this HDF5, and its own filter can write too. */
    enum { LZF = 32000 };
    if (H5Zfilter_avail(LZF) <= 0)
        H5Zregister(&(H5Z_class2_t){.version = H5Z_CLASS_T_VERS,
                                    .id = LZF,
                                    .decoder_present = 1,
                                    .name = "lzf",
                                    .filter = undo_lzf});
}

static herr_t take_innermost(unsigned depth, const H5E_error2_t *entry, void *err) {
    if (depth > 0)
        return 0;
    /* A failed system call comes wrapped in a dump of the call's arguments. */
    static const char marker[] = "error message = '";
    const char *system_reason = strstr(entry->desc, marker);
    if (system_reason) {
        system_reason += strlen(marker);
        error_set(err, "%.*s", (int)strcspn(system_reason, "'"), system_reason);
    } else {
        error_set(err, "%s", entry->desc);
    }
    return 0;
}

void hdf5_explain(error *err, const char *action) {
    error_set(err, "HDF5 gives no reason");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, err);
    const error reason = *err;
    if (strstr(reason.text, "version number"))
        error_set(err,
                  "it needs a newer HDF5 than the %d.%d.%d that mxcheck was built with (%s); save "
                  "it without h5py's libver=\"latest\", or build mxcheck with a newer HDF5",
                  H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE, reason.text);
    else if (strstr(reason.text, "already open for write"))
        error_set(err, "the program that writes it has not closed it; if that program has ended, "
                       "run `h5clear -s` on the file");
    else if (strstr(reason.text, "is not registered"))
        error_set(err, "it needs a filter plug-in (%s); save it with gzip, lzf or no compression",
                  reason.text);
    else
        error_prefix(err, "%s", action);
}

void hdf5_close(hid_t id) {
    if (id >= 0)
        H5Idec_ref(id);
}

/* HDF5's own locks make a file unusable on a file system that has none, as some NFS mounts do. */
hid_t hdf5_file_access(void) {
    const hid_t list = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERS_MINOR == 10 && H5_VERS_RELEASE >= 7)
    H5Pset_file_locking(list, false, true);
#endif
    return list;
}

bool hdf5_float_format(hid_t type, mxc_format *format) {
    size_t sign_at = 0;
    size_t exponent_at = 0;
    size_t exponent_bits = 0;
    size_t fraction_at = 0;
    size_t fraction_bits = 0;
    if (H5Tget_class(type) != H5T_FLOAT ||
        H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &fraction_at, &fraction_bits) <
            0)
        return false;
    if (fraction_at != 0 || exponent_at != fraction_bits || sign_at != exponent_at + exponent_bits)
        return false;
    for (mxc_format each = 0; (int)each < format_count(); each++) {
        const format_info *known = format_of(each);
        if (format_is_integer(each) || known->sign != SIGN_BIT)
            continue;
        if ((size_t)known->exponent_bits == exponent_bits &&
            (size_t)known->fraction_bits == fraction_bits &&
            (size_t)known->bias == H5Tget_ebias(type) &&
            (size_t)mxc_unit_bytes(each) == H5Tget_size(type)) {
            *format = each;
            return true;
        }
    }
    return false;
}

static char *read_text(hid_t attribute, hid_t type) {
    if (H5Tis_variable_str(type) <= 0) {
        char *text = xcalloc(H5Tget_size(type) + 1, 1);
        if (H5Aread(attribute, type, text) >= 0)
            return text;
        free(text);
        return NULL;
    }
    char *stored = NULL;
    if (H5Aread(attribute, type, (void *)&stored) < 0 || !stored)
        return NULL;
    char *text = text_copy(stored);
    H5free_memory(stored);
    return text;
}

char *hdf5_text_attribute(hid_t object, const char *name) {
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    if (attribute < 0)
        return NULL;
    const hid_t type = H5Aget_type(attribute);
    const hid_t space = H5Aget_space(attribute);
    const bool is_one_string =
        H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1;
    char *text = is_one_string ? read_text(attribute, type) : NULL;
    hdf5_close(space);
    hdf5_close(type);
    hdf5_close(attribute);
    return text;
}

static herr_t touch_attribute(hid_t object, const char *name, const H5A_info_t *info, void *data) {
    (void)info;
    (void)data;
    free(hdf5_text_attribute(object, name));
    return 0;
}

static herr_t touch_object(hid_t root, const char *name, const H5L_info_t *link, void *data) {
    (void)data;
    if (link && link->type != H5L_TYPE_HARD)
        return 0;
    const hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, touch_attribute, NULL);
    hdf5_close(object);
    /* The limit is on each object, so that a large file is not taken for a stuck one. */
    struct rusage usage;
    struct rlimit limit;
    getrusage(RUSAGE_SELF, &usage);
    getrlimit(RLIMIT_CPU, &limit);
    limit.rlim_cur = (rlim_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) + 3;
    setrlimit(RLIMIT_CPU, &limit);
    return 0;
}

/*
 * Strings live in a heap with no checksum, and HDF5 crashes or loops for ever on a damaged one.
 * So a child process reads all the metadata first.
 */
bool hdf5_metadata_is_safe(const char *const *paths, int count) {
    hdf5_start();
    const pid_t child = fork();
    if (child == 0) {
        close(STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        touch_object(H5I_INVALID_HID, "", NULL, NULL);
        const hid_t access_list = hdf5_file_access();
        for (int i = 0; i < count; i++) {
            const hid_t file = H5Fopen(paths[i], H5F_ACC_RDONLY, access_list);
            touch_object(file, "/", NULL, NULL);
            H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, touch_object, NULL);
            hdf5_close(file);
        }
        _exit(0);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

/* An HDF5 library that writes a file holds this lock on it, where there are locks. */
static bool is_being_written(const char *path) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return locked;
}

static bool check_file(const char *path, bool known_safe, error *err) {
    file_kind kind = FILE_UNKNOWN;
    if (!file_kind_of(path, &kind, err))
        return false;
    if (is_being_written(path))
        return FAIL(err, "a program has it open for writing; close it there first");
    if (kind == FILE_EMPTY || kind == FILE_LFS_POINTER)
        return FAIL(err, "%s", file_kind_refusal(kind));
    if (!known_safe && !hdf5_metadata_is_safe(&path, 1))
        return FAIL(err, "corrupt: HDF5 crashes or hangs on its metadata");
    return true;
}

hid_t hdf5_open_file(const char *path, bool known_safe, error *err) {
    return check_file(path, known_safe, err) ? hdf5_reopen_file(path, err) : H5I_INVALID_HID;
}

hid_t hdf5_reopen_file(const char *path, error *err) {
    const hid_t access_list = hdf5_file_access();
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access_list);
    if (file < 0)
        hdf5_explain(err, "truncated, corrupt or not HDF5");
    hdf5_close(access_list);
    return file;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): HDF5 fixes the signature. */
static herr_t refuse_link(const char *a, const char *b, const char *c, const char *d, unsigned *e,
                          hid_t f, void *refused) {
    (void)a, (void)b, (void)c, (void)d, (void)e, (void)f;
    *(bool *)refused = true;
    return -1;
}

hid_t hdf5_open_dataset(hid_t parent, const char *path, error *err) {
    enum { CACHE_SLOTS = 10007, CACHE_BYTES = 128 << 20 };
    bool elsewhere = false;
    const hid_t access_list = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_elink_cb(access_list, refuse_link, &elsewhere);
    H5Pset_chunk_cache(access_list, CACHE_SLOTS, CACHE_BYTES, 1.0);
    const hid_t dataset = H5Dopen2(parent, path, access_list);
    if (dataset < 0) {
        hdf5_explain(err, "missing or corrupt");
    } else {
        const hid_t creation = H5Dget_create_plist(dataset);
        elsewhere = H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0;
        hdf5_close(creation);
    }
    hdf5_close(access_list);
    if (!elsewhere)
        return dataset;
    error_set(err, "its data is in another file, which is not followed");
    hdf5_close(dataset);
    return H5I_INVALID_HID;
}

void swap_bytes(void *units, int64_t count, size_t unit_bytes) {
    for (unsigned char *unit = units; count > 0; count--, unit += unit_bytes)
        for (size_t low = 0, high = unit_bytes - 1; low < high; low++, high--) {
            const unsigned char byte = unit[low];
            unit[low] = unit[high];
            unit[high] = byte;
        }
}

bool hdf5_read_bits(hid_t dataset, hid_t selection, void *units, int64_t count, error *err) {
    if (count == 0)
        return true;
    /* With the selection's own shape in memory, HDF5 maps whole chunks instead of elements. */
    hsize_t start[H5S_MAX_RANK];
    hsize_t extent[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_ndims(selection);
    H5Sget_select_bounds(selection, start, extent);
    for (int i = 0; i < rank; i++)
        extent[i] = rank == 1 ? (hsize_t)count : extent[i] - start[i] + 1;
    const hid_t memory = H5Screate_simple(rank, extent, NULL);
    const hid_t type = H5Dget_type(dataset);
    const bool read = H5Dread(dataset, type, memory, selection, H5P_DEFAULT, units) >= 0 ||
                      HDF5_FAIL(err, "corrupt or unreadable data");
    if (read && H5Tget_order(type) == H5T_ORDER_BE)
        swap_bytes(units, count, H5Tget_size(type));
    hdf5_close(type);
    hdf5_close(memory);
    return read;
}

hid_t hdf5_space(const tensor_spec *whole) {
    int64_t shape[MAX_SPEC_RANK];
    const int rank = spec_shape(whole, shape);
    return H5Screate_simple(rank, (const hsize_t *)shape, NULL);
}

/* Adds a window of one matrix of the batch. */
static void select_in_matrix(hid_t space, const tensor_spec *whole, int64_t matrix, region window) {
    const int last = whole->batch.rank;
    int64_t start[MAX_SPEC_RANK];
    int64_t stride[MAX_SPEC_RANK];
    int64_t count[MAX_SPEC_RANK];
    int64_t block[MAX_SPEC_RANK];
    for (int i = 0; i < MAX_SPEC_RANK; i++)
        stride[i] = count[i] = block[i] = 1;
    batch_indices(&whole->batch, matrix, start);
    count[last] = window.rows;
    if (whole->flat) {
        start[last] = window.row * whole->window.cols + window.col;
        stride[last] = whole->window.cols;
        block[last] = window.cols;
    } else {
        start[last] = window.row;
        start[last + 1] = window.col;
        count[last + 1] = window.cols;
    }
    H5Sselect_hyperslab(space, H5S_SELECT_OR, (hsize_t *)start, (hsize_t *)stride, (hsize_t *)count,
                        (hsize_t *)block);
}

hid_t hdf5_window(const tensor_spec *whole, region window) {
    const hid_t space = hdf5_space(whole);
    const int64_t height = whole->window.rows / batch_count(&whole->batch);
    const int64_t end = window.cols ? window.row + window.rows : 0;
    H5Sselect_none(space);
    for (int64_t row = window.row; row < end;) {
        const int64_t rows = min64(end - row, height - row % height);
        select_in_matrix(space, whole, row / height,
                         (region){row % height, window.col, rows, window.cols});
        row += rows;
    }
    return space;
}

bool hdf5_digest(hid_t dataset, const tensor_spec *whole, char text[DIGEST_TEXT], error *err) {
    enum { PIECE_UNITS = 1 << 24 };
    const int64_t rows = whole->window.cols ? whole->window.rows : 0;
    const int64_t cols = whole->window.cols;
    const int64_t piece_cols = min64(cols, PIECE_UNITS);
    const int64_t piece_rows = min64(rows, PIECE_UNITS / max64(piece_cols, 1));
    mxc_tensor piece = matrix_new(whole->format, piece_rows, piece_cols);
    XXH3_state_t *state = check_alloc(XXH3_createState());
    XXH3_64bits_reset(state);
    bool read = true;
    for (int64_t row = 0; read && row < rows; row += piece_rows)
        for (int64_t col = 0; read && col < cols; col += piece_cols) {
            piece.rows = min64(piece_rows, rows - row);
            piece.cols = min64(piece_cols, cols - col);
            const hid_t selection = hdf5_window(whole, (region){row, col, piece.rows, piece.cols});
            read = hdf5_read_bits(dataset, selection, piece.data, piece.rows * piece.cols, err);
            hdf5_close(selection);
            XXH3_64bits_update(state, piece.data, matrix_bytes(&piece));
        }
    snprintf(text, DIGEST_TEXT, "xxh3:%016" PRIx64, (uint64_t)XXH3_64bits_digest(state));
    XXH3_freeState(state);
    matrix_free(&piece);
    return read;
}
