/* What `mxcheck bench` measured: as a table, as JSON, and beside an earlier file. */
#ifndef REPORTS_TIMINGS_H
#define REPORTS_TIMINGS_H

#include <jansson.h>

#include "common/error.h"

typedef struct timing_row {
    const char *text, *kernel, *path;
    bool is_product; /* and so timed beside cuBLASLt's bf16 product, and not beside a copy */
    double ratio;    /* of its speed to that */
    double seconds, baseline_seconds;
    double rate; /* in FLOP/s for a product, and else in bytes a second */
} timing_row;

/* Timings are a JSON object, to be released with json_decref. */
json_t *timings_new(const char *device);
void timings_add(json_t *timings, const timing_row *row);

/* The worst ratio first. */
void print_timings(const json_t *timings);

bool write_timings(const json_t *timings, const char *path, error *err);

/* NULL if the file holds no timings, or those of another device. */
json_t *read_timings(const char *path, const char *device, error *err);

/* Prints and counts the earlier rows whose ratio has fallen by over a tenth, or that are gone. */
int count_slowdowns(const json_t *timings, const json_t *earlier);

#endif
