/*
 * Checks and reference values as typed calls. Its structs may grow, so zero the members that you do
 * not set, and rebuild with each release. docs/install.md has an example.
 *
 * Any thread may call any function. A process runs one check (mxc_run, mxc_hunt, mxc_bench,
 * mxc_habits or mxc_main) at a time: another thread's waits, and one from a kernel under check is
 * refused. A kernel may call all the other functions, and so may other threads while it runs.
 */
#ifndef MXCHECK_API_H
#define MXCHECK_API_H

#include <stdbool.h>

#include "runner.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The command's exit statuses. */
typedef enum mxc_outcome { MXC_PASS = 0, MXC_FAIL = 1, MXC_NOT_CHECKED = 2 } mxc_outcome;

/* Why a call could not do its work, or else empty. */
typedef struct mxc_error {
    char text[1024];
} mxc_error;

typedef struct mxc_texts {
    const char *const *items;
    int count;
} mxc_texts;

/* The kernel to check, in this process. All else may be NULL. */
typedef struct mxc_subject {
    const mxc_kernel
        *kernel;        /* with a NULL `op`, it is for the case's; NULL for the built-in ones */
    const char *origin; /* tells it from others of its name; else the program's files do */
    /* Of its buffers, on its device and 256-byte aligned. Give both or neither. */
    void *(*allocate)(size_t bytes);
    void (*release)(void *memory);
    /* In place of the kernel's `accumulator`, for a language whose callbacks return no struct. */
    void (*declare)(const mxc_call *call, mxc_accumulator *accumulator);
} mxc_subject;

/* What it takes to run one case again, beside the request's subject and seed. */
typedef struct mxc_replay {
    const char *case_text, *kernel;
    int level;          /* that has the case, or -1 */
    const char *golden; /* the file that holds the case, or NULL */
    mxc_texts inputs;   /* or the files that hold its inputs */
    const char *known_failures;
} mxc_replay;

/* Only `case_text` is required. Members mean what the command's options of their names do. */
typedef struct mxc_request {
    mxc_subject subject;
    const char *case_text; /* to mxc_run it is a contract, unless there are `inputs` */
    const char *level;     /* "L0" to "L4" */
    bool only, fail_fast;
    uint64_t seed;
    mxc_texts inputs, skips;
    const char *golden, *report, *baseline, *known_failures;
    const char *command; /* this call, as reports are to show it */
    /* Returns a replay, good until its next call. Without it, a replay is a command line. */
    const char *(*write_replay)(const mxc_replay *replay);
    /* For mxc_hunt, which draws other cases each time unless it is told that `seed` is meant. */
    double seconds;
    uint64_t draws;
    bool is_seeded;
    const char *out;
} mxc_request;

typedef struct mxc_result {
    mxc_outcome outcome;
    char
        *summary; /* what the command would print, but for the report's path; give it to mxc_free */
    mxc_error error; /* if it is empty, the request's `report` folder has every case's result */
} mxc_result;

MXC_EXPORTED mxc_result mxc_run(const mxc_request *request);

/* Searches fresh cases under the contract. It takes no level, inputs, golden file or baseline. */
MXC_EXPORTED mxc_result mxc_hunt(const mxc_request *request);

/* Checks a GPU kernel on one case, and times it. The summary is the table. */
MXC_EXPORTED mxc_result mxc_bench(const mxc_request *request);

/*
 * Adds an operation to this process, in place of any earlier one of its name, which it returns;
 * NULL on failure. Its YAML is `text`, which messages call `path`; or with no text, in that file.
 */
MXC_EXPORTED const char *mxc_define(const char *path, const char *text, mxc_error *why);

/* Which mistakes in a defined operation the cases of a level would catch. It takes no subject. */
MXC_EXPORTED mxc_result mxc_mutants(const mxc_request *request);

/* In words, which last until the next call. */
typedef struct mxc_cast_habits {
    const char *rule, *ties;
    const char *nan, *inf, *zeros; /* what it makes of a block that holds such values */
    const char *convention;        /* the text of the file that it follows best */
    const char *contract;          /* with that convention, and for MX the rule */
    const char *misfit;            /* what no convention explains, or else empty */
} mxc_cast_habits;

/* What the subject's cast does under a contract. The file is written to `out`, unless that is NULL.
 */
MXC_EXPORTED bool mxc_habits(const mxc_subject *subject, const char *case_text, const char *out,
                             mxc_cast_habits *habits, mxc_error *why);

typedef enum mxc_array_type {
    MXC_OF_FORMAT, /* storage units of `format` */
    MXC_DOUBLES,   /* which are rounded to the case's format */
    MXC_INTEGERS   /* or bit patterns, whose format the case gives */
} mxc_array_type;

enum { MXC_MAX_RANK = 32 };

/* Dense and row-major, in this machine's byte order. */
typedef struct mxc_array {
    const char *name;
    const char *role; /* as in a golden file: "input", "expected", "lower" or "upper" */
    void *data;
    mxc_array_type type;
    mxc_format format;
    int item_bytes;
    int rank;
    int64_t shape[MXC_MAX_RANK];
} mxc_array;

/* One case, with the tensors that a golden file would hold for it. Their `data` is NULL. */
typedef struct mxc_case {
    const char *op, *text;
    int array_count;
    mxc_array *arrays;
} mxc_case;

/*
 * The case that a text with a shape names; or with inputs, that a contract makes of them, as it
 * would of a file's tensors. They need no `role`, and their data must outlive the case. NULL on
 * failure.
 */
MXC_EXPORTED mxc_case *mxc_describe(const char *case_text, const mxc_array *inputs, int input_count,
                                    mxc_error *why);

/* Fills each of the case's arrays to which the caller has given `data`. */
MXC_EXPORTED bool mxc_reference(const mxc_case *described, uint64_t seed, mxc_error *why);
MXC_EXPORTED void mxc_case_free(mxc_case *described);

/* Whether a golden file is sound, by its structure and its digests. */
MXC_EXPORTED bool mxc_check_golden(const char *path, mxc_error *why);

#ifdef __cplusplus
}
#endif

#endif
