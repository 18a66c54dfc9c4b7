/* An operation: its keys, the graph that they build, and where its inputs come from. */
#ifndef SUITES_GRAPH_OPERATION_H
#define SUITES_GRAPH_OPERATION_H

#include "suites/case/harness_keys.h"
#include "suites/data/domain.h"
#include "suites/graph/batch.h"
#include "suites/graph/tile.h"

/* What becomes of a tensor of --input. With no case and no `outside`, the contract passes it by. */
typedef struct input_binding {
    bool is_case;
    bool rounds;         /* a tensor is stored in another format than the case's */
    char *declined;      /* why the case cannot run, or NULL */
    const char *outside; /* what such tensors are, if the operation is not for them; or NULL */
    int other_count;
    int others[MAX_TENSORS]; /* the other tensors that the case reads */
} input_binding;

/* Fills a tile's inputs. */
typedef bool input_maker(input_source *source, const tile *part, error *err);

/* Turns a contract into the case for a tensor of a file, with its shape and formats. */
typedef bool input_binder(test_case *c, const tensor_file *file, int index, input_binding *outcome,
                          error *err);

typedef struct operation {
    const char *name, *summary;
    const char *dimensions;
    const key_spec *keys;
    /* Adds all of the nodes, and then fails if there is no such case. */
    bool (*build)(graph *g, const test_case *c, error *err);
    input_maker *inputs;
    input_binder *bind_inputs;      /* or NULL */
    void (*defaults)(test_case *c); /* of keys whose default depends on others; or NULL */
    struct definition *definition;  /* if a file defines it; or NULL */
    bool on_request; /* what is right depends on the hardware, so a level needs a --case for it */
    bool attends;    /* it is attention, with N as the number of keys */
} operation;

/* An operation's last keys. `taken` names its data patterns. */
#define LAST_KEYS(usual, taken)                                                                    \
    {"domain", "full", domain_names, .samples = "full", .flags = NARROWS}, BATCH_KEY,              \
        HARNESS_KEYS, {"data", (usual), .names = pattern_name, .only = (taken), .flags = SWEPT},   \
        {0}

/* A case of that operation with every key unset. */
test_case case_of(const operation *op);

/* Fills in defaults, drops keys that do not apply, checks the whole, and makes the text. */
bool case_complete(test_case *c, error *err);

/* The graph borrows the case. */
void graph_open(graph *g, const test_case *c);

/* Whether the case has a matmul, and so outputs that are held to an enclosure. */
bool case_has_sums(const test_case *c);

/* Of a case with a matmul or an mma. */
gemm_types case_product_types(const test_case *c);

/* KEY_UNSET for a tensor of a file. */
static inline int case_pattern(const test_case *c) {
    return case_number(c, "data");
}

static inline domain_id case_domain(const test_case *c) {
    return case_is_set(c, "domain") ? (domain_id)case_number(c, "domain") : DOMAIN_FULL;
}

/* The first node that casts an input to one right value, or NULL. */
const node *cast_of_input(const graph *g, const node *x);

/* How an input is generated: directed values are those of the cast that it goes into. */
data_spec input_data(const graph *g, const test_case *c, const node *x);

bool case_has_whole_shape(const test_case *c);
bool case_matches(const test_case *c, const test_case *filter);

/* Whether the case is an exhaustive sweep too large to hold, and so runs a slab at a time. */
bool case_is_sweep(const test_case *c);
/* Whether a GPU can also make and compare its slabs, as it can a cast's. */
bool is_gpu_sweep(const test_case *c);
enum { HOST_SLAB_ELEMENTS = 1 << 24, GPU_SLAB_ELEMENTS = 1 << 28 };

#endif
