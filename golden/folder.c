#include "golden/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/util.h"
#include "golden/hex.h"
#include "reference/define/format.h"

/* While a folder holds this, it is an export that has not ended. It then becomes the manifest. */
#define DRAFT_NAME MANIFEST_NAME ".part"

static int is_content(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
           strcmp(entry->d_name, DRAFT_NAME) != 0;
}

static bool is_empty(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    const struct dirent *entry = readdir(folder);
    while (entry && !is_content(entry))
        entry = readdir(folder);
    const bool empty = !entry;
    closedir(folder);
    return empty;
}

/* By its path within the folder. Whatever a user has put there, as into output/, is not. */
static bool is_exported(const char *path, bool is_folder) {
    static const char *const folders[] = {"+([0-9])",
                                          "+([0-9])/@(input|expected|lower|upper|output)"};
    const int flags = FNM_PATHNAME | FNM_EXTMATCH;
    if (is_folder)
        return fnmatch(folders[0], path, flags) == 0 || fnmatch(folders[1], path, flags) == 0;
    return fnmatch("+([0-9])/@(input|expected|lower|upper)/*.@(bin|hex)", path, flags) == 0;
}

static void remove_exported(const char *path) {
    char *root = text_format("%s/.", path);
    FTS *walk = check_alloc(fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL));
    for (const FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk))
        if (entry->fts_level > 0 && (entry->fts_info == FTS_F || entry->fts_info == FTS_DP) &&
            is_exported(entry->fts_path + strlen(root) + 1, entry->fts_info == FTS_DP))
            remove(entry->fts_path);
    fts_close(walk);
    free(root);
}

static bool open_draft(folder_writer *writer, error *err) {
    const bool unfinished = access(writer->draft_path, F_OK) == 0;
    if (!unfinished && !is_empty(writer->path))
        return FAIL(err, "%s is not empty", writer->path);
    FILE *draft = fopen(writer->draft_path, "ae");
    if (!draft)
        return FAIL(err, "cannot write into %s: %s", writer->path, strerror(errno));
    if (flock(fileno(draft), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        fclose(draft);
        return FAIL(err, "another export is writing into %s", writer->path);
    }
    writer->draft = draft;
    if (unfinished)
        remove_exported(writer->path);
    return is_empty(writer->path) || FAIL(err, "%s is not empty", writer->path);
}

bool folder_create(folder_writer *writer, const char *path, bool hex, error *err) {
    *writer = (folder_writer){.path = path,
                              .hex = hex,
                              .cases = check_alloc(json_array()),
                              .draft_path = text_format("%s/" DRAFT_NAME, path)};
    /* A file-size limit then fails the write instead of killing the process. */
    signal(SIGXFSZ, SIG_IGN);
    return make_folder(path, err) && open_draft(writer, err);
}

static bool make_subfolder(const folder_writer *writer, const char *name, const char *part,
                           error *err) {
    char *path = text_format("%s/%s/%s", writer->path, name, part);
    const bool made = make_folder(path, err);
    free(path);
    return made;
}

static bool write_units(FILE *stream, bool hex, golden_file *golden, int index,
                        const tensor_spec *spec, error *err) {
    const int64_t step = max64((1 << 22) / max64(spec->window.cols, 1), 1);
    bool read = true;
    for (int64_t row = 0; read && row < spec->window.rows; row += step) {
        const region band = {row, 0, min64(step, spec->window.rows - row), spec->window.cols};
        mxc_tensor matrix = matrix_new(spec->format, band.rows, band.cols);
        read = golden_read(golden, index, spec, band, &matrix, err);
        if (hex)
            hex_write(stream, &matrix);
        else
            fwrite(matrix.data, 1, matrix_bytes(&matrix), stream);
        matrix_free(&matrix);
    }
    return read;
}

static bool write_tensor(const folder_writer *writer, const char *file, golden_file *golden,
                         int index, const tensor_spec *spec, error *err) {
    char *path = text_format("%s/%s", writer->path, file);
    FILE *stream = fopen(path, "wb");
    const bool read = !stream || write_units(stream, writer->hex, golden, index, spec, err);
    const bool clean = stream && !ferror(stream);
    const bool written = (stream && fclose(stream) == 0 && clean) ||
                         FAIL(err, "cannot write %s: %s", path, strerror(errno));
    free(path);
    return read && written;
}

static json_t *describe(const tensor_spec *spec, const char *file) {
    int64_t shape[MAX_SPEC_RANK];
    const int rank = spec_shape(spec, shape);
    json_t *sizes = json_array();
    for (int i = 0; i < rank; i++)
        json_array_append_new(sizes, json_integer(shape[i]));
    return json_pack("{ss ss si so ss}", "name", spec->name, "format",
                     format_of(spec->format)->name, "unit_bits", 8 * mxc_unit_bytes(spec->format),
                     "shape", sizes, "file", file);
}

static void list_tensor(json_t *entry, const char *name, const char *part, const char *extension,
                        const tensor_spec *spec) {
    char *file = text_format("%s/%s/%s.%s", name, part, spec->name, extension);
    if (!json_object_get(entry, part))
        json_object_set_new(entry, part, json_array());
    json_array_append_new(json_object_get(entry, part), describe(spec, file));
    free(file);
}

bool folder_add_case(folder_writer *writer, golden_file *golden, int index, const char *text,
                     const tensor_list *whole, error *err) {
    const char *extension = writer->hex ? "hex" : "bin";
    char *name = text_format("%06zu", json_array_size(writer->cases));
    json_t *entry = check_alloc(json_pack("{ss ss}", "case", text, "folder", name));
    json_array_append_new(writer->cases, entry);
    bool written = make_subfolder(writer, name, "output", err);
    for (const tensor_spec *spec = whole->spec; written && spec < whole->spec + whole->count;
         spec++) {
        if (!golden_holds(golden, spec))
            continue;
        char *file = text_format("%s/%s/%s.%s", name, golden_folder(spec), spec->name, extension);
        written = make_subfolder(writer, name, golden_folder(spec), err) &&
                  write_tensor(writer, file, golden, index, spec, err);
        free(file);
        list_tensor(entry, name, golden_folder(spec), extension, spec);
        if (spec->is_output && !spec->bound)
            list_tensor(entry, name, "output", extension, spec);
    }
    free(name);
    return written;
}

static bool write_manifest(const folder_writer *writer, error *err) {
    json_t *manifest = check_alloc(json_pack("{si ss sO}", "version", MANIFEST_VERSION, "encoding",
                                             writer->hex ? "hex" : "raw", "cases", writer->cases));
    char *path = text_format("%s/" MANIFEST_NAME, writer->path);
    const int descriptor = fileno(writer->draft);
    const bool written = ftruncate(descriptor, 0) == 0 &&
                         json_dumpf(manifest, writer->draft, JSON_INDENT(1)) == 0 &&
                         fflush(writer->draft) == 0 && fsync(descriptor) == 0 &&
                         rename(writer->draft_path, path) == 0;
    if (!written)
        error_set(err, "cannot write %s: %s", path, strerror(errno));
    free(path);
    json_decref(manifest);
    return written;
}

bool folder_finish(folder_writer *writer, bool complete, error *err) {
    complete = complete && write_manifest(writer, err);
    if (writer->draft && !complete) {
        remove_exported(writer->path);
        unlink(writer->draft_path);
    }
    if (writer->draft)
        fclose(writer->draft);
    free(writer->draft_path);
    json_decref(writer->cases);
    return complete;
}
