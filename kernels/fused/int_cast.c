/* The cast to ordinary integers. */
#include "kernels/adapter/device.h"
#include "kernels/fused/fused.h"

typedef struct int_cast_job {
    mxc_tensor x, data, scale, zero;
    float lowest, highest, least_scale;
} int_cast_job;

static float clamped(const int_cast_job *job, float code) {
    return fminf(fmaxf(code, job->lowest), job->highest);
}

static void cast_row(const void *context, int64_t row) {
    const int_cast_job *job = context;
    const int64_t length = job->x.cols / job->scale.cols;
    const bool is_packed = job->highest < 16;
    for (int64_t group = 0; group < job->scale.cols; group++) {
        float low = 0;
        float high = 0;
        for (int64_t i = group * length; i < (group + 1) * length; i++) {
            low = fminf(low, load_wide(&job->x, row, i));
            high = fmaxf(high, load_wide(&job->x, row, i));
        }
        float zero = (job->lowest + job->highest + 1) / 2;
        const float scale = fmaxf(job->zero.data ? (high - low) / (job->highest - job->lowest)
                                                 : fmaxf(high, -low) / (job->highest - zero),
                                  job->least_scale);
        store_wide(&job->scale, row, group, scale);
        if (job->zero.data) {
            zero = clamped(job, rintf(job->lowest - low / scale));
            ((int32_t *)job->zero.data)[row * job->zero.row_stride + group * job->zero.col_stride] =
                (int32_t)zero;
        }
        for (int64_t i = group * length; i < (group + 1) * length; i++) {
            const int code = (int)clamped(job, rintf(load_wide(&job->x, row, i) / scale) + zero) &
                             (is_packed ? 15 : 255);
            uint8_t *unit = byte_at(&job->data, row, i >> is_packed);
            *unit = (uint8_t)(is_packed && i % 2 ? *unit | code << 4 : code);
        }
    }
}

static const char *run(const mxc_call *call) {
    const char *format = mxc_value(call, "fmt");
    const float count = format[1] == '4' ? 16 : 256;
    const float lowest = format[0] == 's' ? -count / 2 : 0;
    const int_cast_job job = {mxc_read_tensor(call, "x"),
                              mxc_read_tensor(call, "data"),
                              mxc_read_tensor(call, "scale"),
                              mxc_read_tensor(call, "zero"),
                              lowest,
                              lowest + count - 1,
                              real_value(call, "least_scale")};
    mxc_each_row(call, cast_row, &job);
    return NULL;
}

KERNEL_FOR(int_cast, .supports = mxc_known_values_only, .run = run);
