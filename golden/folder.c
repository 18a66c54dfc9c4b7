#include "golden/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/util.h"
#include "golden/hex.h"
#include "reference/format.h"

static bool is_empty(const char *path) {
    DIR *folder = opendir(path);
    int entries = 0;
    while (folder && readdir(folder))
        entries++;
    if (folder)
        closedir(folder);
    return entries <= 2; /* itself and its parent */
}

bool folder_create(folder_writer *writer, const char *path, bool hex, error *err) {
    *writer = (folder_writer){path, hex, allocated(json_array())};
    return make_folder(path, err) && (is_empty(path) || FAIL(err, "%s is not empty", path));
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
        mxc_tensor plane = plane_new(spec->format, band.rows, band.cols);
        read = golden_read(golden, index, spec, band, &plane, err);
        if (hex)
            hex_write(stream, &plane);
        else
            fwrite(plane.data, 1, plane_bytes(&plane), stream);
        plane_free(&plane);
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
    const json_int_t rows = spec->window.rows;
    const json_int_t cols = spec->window.cols;
    return json_pack(
        "{ss ss si so ss}", "name", spec->name, "format", format_of(spec->format)->name,
        "unit_bits", 8 * mxc_unit_bytes(spec->format), "shape",
        spec->flat ? json_pack("[I]", rows * cols) : json_pack("[II]", rows, cols), "file", file);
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
    json_t *entry = allocated(json_pack("{ss ss}", "case", text, "folder", name));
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

bool folder_finish(folder_writer *writer, bool complete, error *err) {
    json_t *manifest = allocated(json_pack("{si ss so}", "version", MANIFEST_VERSION, "encoding",
                                           writer->hex ? "hex" : "raw", "cases", writer->cases));
    char *path = text_format("%s/" MANIFEST_NAME, writer->path);
    complete = complete && (json_dump_file(manifest, path, JSON_INDENT(1)) == 0 ||
                            FAIL(err, "cannot write %s: %s", path, strerror(errno)));
    free(path);
    json_decref(manifest);
    return complete;
}
