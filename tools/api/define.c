/* mxc_define. */
#include <mxcheck/api.h>

#include "suites/ops/catalogue.h"
#include "tools/api/entry.h"

typedef struct defining {
    const char *path, *text;
    const operation *op;
} defining;

static int define(void *context, error *err) {
    defining *job = context;
    yaml_file file;
    if (job->text ? yaml_file_parse(&file, job->path, job->text, strlen(job->text), err)
                  : yaml_file_open(&file, job->path, err))
        job->op = operation_define(&file);
    return job->op != NULL;
}

const char *mxc_define(const char *path, const char *text, mxc_error *why) {
    defining job = {path ? path : "the definition", text, NULL};
    error err = {""};
    in_library(define, &job, &err);
    hand_over_error(why, &err);
    return job.op ? job.op->name : NULL;
}
