/* Attention with an online softmax, one key at a time. */
#include "kernels/adapter/device.h"
#include "kernels/fused/fused.h"

enum { LARGEST_HEAD = 512 };

typedef struct attention_job {
    mxc_tensor q, q_start, k_start, table, descales[3], sink, o, lse;
    const float *k, *v; /* decoded, in the workspace */
    int64_t size, kv_heads, sharing, page, window;
    float scale, softcap, lse_unit;
    bool is_causal, is_top_left, is_interleaved;
} attention_job;

static int64_t integer_at(const mxc_tensor *x, int64_t row, int64_t col) {
    return ((const int32_t *)x->data)[row * x->row_stride + col * x->col_stride];
}

/* The keys that a query sees, from the start of their sequence. */
typedef struct key_span {
    int64_t sequence, start, first, end;
} key_span;

static key_span span_of(const attention_job *job, int64_t query) {
    int64_t sequence = 0;
    while (integer_at(&job->q_start, 0, sequence + 1) <= query)
        sequence++;
    const int64_t start = integer_at(&job->k_start, 0, sequence);
    const int64_t length = integer_at(&job->k_start, 0, sequence + 1) - start;
    const int64_t diagonal = job->is_top_left
                                 ? query - integer_at(&job->q_start, 0, sequence)
                                 : query - integer_at(&job->q_start, 0, sequence + 1) + length;
    const int64_t first = job->window ? diagonal - job->window + 1 : 0;
    const int64_t end = job->is_causal ? diagonal + 1
                        : job->window  ? diagonal + job->window
                                       : length;
    return (key_span){sequence, start, first > 0 ? first : 0, end < length ? end : length};
}

static float descale(const attention_job *job, int which, const key_span *span, int64_t kv_head) {
    return job->descales[which].data ? mxc_load(&job->descales[which], span->sequence, kv_head) : 1;
}

static void attend(const attention_job *job, const key_span *span, int64_t query, int64_t head) {
    const int64_t row = query * job->kv_heads * job->sharing + head;
    const int64_t kv_head = job->is_interleaved ? head % job->kv_heads : head / job->sharing;
    const float scale =
        job->scale * descale(job, 0, span, kv_head) * descale(job, 1, span, kv_head);
    float q[LARGEST_HEAD];
    float sums[LARGEST_HEAD];
    for (int64_t i = 0; i < job->size; i++) {
        q[i] = mxc_load(&job->q, row, i);
        sums[i] = 0;
    }
    float most = job->sink.data ? mxc_load(&job->sink, 0, head) : -INFINITY;
    float total = job->sink.data ? 1 : 0;
    for (int64_t key = span->first; key < span->end; key++) {
        const int64_t slot =
            job->table.data ? integer_at(&job->table, span->sequence, key / job->page) * job->page +
                                  key % job->page
                            : span->start + key;
        const int64_t at = (slot * job->kv_heads + kv_head) * job->size;
        float logit = 0;
        for (int64_t i = 0; i < job->size; i++)
            logit += q[i] * job->k[at + i];
        logit =
            job->softcap > 0 ? tanhf(logit * scale / job->softcap) * job->softcap : logit * scale;
        const float rescale = logit > most ? expf(most - logit) : 1;
        most = fmaxf(most, logit);
        const float weight = expf(logit - most);
        total = total * rescale + weight;
        for (int64_t i = 0; i < job->size; i++)
            sums[i] = sums[i] * rescale + weight * job->v[at + i];
    }
    const float factor = span->first < span->end ? descale(job, 2, span, kv_head) / total : 0;
    for (int64_t i = 0; i < job->size; i++)
        store_wide(&job->o, row, i, sums[i] * factor);
    if (job->lse.data)
        store_wide(&job->lse, query, head, (most + logf(total)) * job->lse_unit);
}

static void attend_query(const void *context, int64_t query) {
    const attention_job *job = context;
    const key_span span = span_of(job, query);
    for (int64_t head = 0; head < job->kv_heads * job->sharing; head++)
        attend(job, &span, query, head);
}

static size_t workspace_bytes(const mxc_call *call) {
    const mxc_tensor k = mxc_read_tensor(call, "k");
    return 2 * (size_t)(k.rows * k.cols) * sizeof(float);
}

static int64_t count_of(const mxc_call *call, const char *key) {
    return strtoll(mxc_value(call, key), NULL, 10);
}

static const char *run(const mxc_call *call) {
    const mxc_tensor k = mxc_read_tensor(call, "k");
    const mxc_tensor v = mxc_read_tensor(call, "v");
    float *keys = call->workspace;
    float *values = keys + k.rows * k.cols;
    for (int64_t row = 0; row < k.rows; row++)
        for (int64_t col = 0; col < k.cols; col++) {
            keys[row * k.cols + col] = mxc_load(&k, row, col);
            values[row * k.cols + col] = mxc_load(&v, row, col);
        }
    const attention_job job = {mxc_read_tensor(call, "q"),
                               mxc_read_tensor(call, "q_start"),
                               mxc_read_tensor(call, "k_start"),
                               mxc_read_tensor(call, "page_table"),
                               {mxc_read_tensor(call, "q_descale"),
                                mxc_read_tensor(call, "k_descale"),
                                mxc_read_tensor(call, "v_descale")},
                               mxc_read_tensor(call, "sink"),
                               mxc_read_tensor(call, "o"),
                               mxc_read_tensor(call, "log_sum_exp"),
                               keys,
                               values,
                               k.cols,
                               count_of(call, "kv_heads"),
                               count_of(call, "sharing"),
                               count_of(call, "page"),
                               count_of(call, "window"),
                               real_value(call, "gain") / sqrtf((float)k.cols),
                               real_value(call, "softcap"),
                               mxc_is(call, "lse", "base2") ? 1.44269504F : 1,
                               !mxc_is(call, "mask", "none"),
                               mxc_is(call, "mask", "causal_top_left"),
                               mxc_is(call, "heads", "interleaved")};
    mxc_each_row(call, attend_query, &job);
    return NULL;
}

KERNEL_FOR(attention, .supports = mxc_known_values_only, .run = run,
           .workspace_bytes = workspace_bytes);
