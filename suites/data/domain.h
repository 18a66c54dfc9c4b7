/* The inputs that a kernel promises to handle. Generated data is confined to them. */
#ifndef SUITES_DATA_DOMAIN_H
#define SUITES_DATA_DOMAIN_H

#include "suites/data/pattern.h"
#include "suites/data/quant_type.h"

/* Each lies within the one before. */
typedef enum domain_id { DOMAIN_FULL, DOMAIN_FINITE, DOMAIN_ORDINARY } domain_id;

extern const char *const domain_names[];

/* The narrowest in which the pattern has a point. */
domain_id narrowest_domain(pattern_id id);

/* For a dense matrix of wide values. */
void confine_wide(domain_id domain, const mxc_tensor *x);

/* For a dense matrix of random scales. */
void confine_scales(domain_id domain, const mxc_tensor *scales);

/* Zeroes each code whose decoded value, times `tensor_scale`, lies outside. */
void confine_codes(domain_id domain, const quant_view *view, double tensor_scale);

#endif
