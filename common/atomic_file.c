#include "common/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "common/util.h"

static const char *volatile open_draft;

static void remove_draft_and_die(int signal_number) {
    if (open_draft)
        unlink(open_draft);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

/* A signal that is ignored or handled does not end the process. */
static void replace_handlers(void (*old)(int), void (*new)(int)) {
    for (int i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction current;
        sigaction(signals[i], NULL, &current);
        if (current.sa_handler == old)
            signal(signals[i], new);
    }
}

static void release(atomic_file *file) {
    replace_handlers(remove_draft_and_die, SIG_DFL);
    open_draft = NULL;
    free(file->path);
    free(file->draft);
}

bool atomic_file_begin(atomic_file *file, const char *path, error *err) {
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return FAIL(err, "cannot write %s: it is not a regular file", path);
    /* Through a symbolic link, the target is what gets replaced. */
    char *resolved = realpath(path, NULL);
    file->path = resolved ? resolved : text_copy(path);
    file->draft = text_format("%s.part-XXXXXX", file->path);
    const int descriptor = mkstemp(file->draft);
    if (descriptor < 0) {
        error_set(err, "cannot write %s: %s", path, strerror(errno));
        release(file);
        return false;
    }
    const mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, exists ? (old.st_mode & 0777) | S_IWUSR : 0666 & ~mask);
    close(descriptor);

    open_draft = file->draft;
    replace_handlers(SIG_DFL, remove_draft_and_die);
    /* A file-size limit then fails the write instead of killing the process. */
    signal(SIGXFSZ, SIG_IGN);
    return true;
}

static bool sync_file(const char *path) {
    const int descriptor = open(path, O_RDONLY);
    if (descriptor < 0)
        return false;
    const bool synced = fsync(descriptor) == 0;
    return close(descriptor) == 0 && synced;
}

bool atomic_file_end(atomic_file *file, bool written, error *err) {
    if (written && !(sync_file(file->draft) && rename(file->draft, file->path) == 0))
        written = FAIL(err, "cannot write %s: %s", file->path, strerror(errno));
    if (!written)
        unlink(file->draft);
    release(file);
    return written;
}

bool atomic_file_print(const char *path, file_printer *print, const void *contents, error *err) {
    atomic_file file;
    if (!atomic_file_begin(&file, path, err))
        return false;
    FILE *stream = fopen(file.draft, "w");
    bool written = stream != NULL;
    if (stream) {
        print(stream, contents);
        written = !ferror(stream);
        written = fclose(stream) == 0 && written;
    }
    if (!written)
        error_set(err, "cannot write %s: %s", path, strerror(errno));
    return atomic_file_end(&file, written, err);
}

bool is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return b && stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool make_folder(const char *path, error *err) {
    char *partial = text_format("%s/", path);
    int cause = 0;
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            cause = errno;
        *slash = '/';
    }
    const bool usable = access(partial, W_OK) == 0;
    if (!usable)
        error_set(err, "cannot write into %s: %s", path, strerror(cause ? cause : errno));
    free(partial);
    return usable;
}
