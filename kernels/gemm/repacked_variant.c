#include "kernels/gemm/repacked_variant.h"

#include "kernels/gemm/arguments.h"
#include "kernels/gemm/job.h"

enum { REPACKED_VARIANT = 1 };

static bool describe(const mxc_call *call, mxc_quantized *repacked) {
    const mxc_quantized given = mxc_read_quantized(call, "b", "b_scale");
    return mxc_describe_repacked(&given, groups_of(call), repacked) == MXC_OK;
}

int mxc_count_orders_of_b(const mxc_call *call) {
    mxc_quantized repacked;
    return describe(call, &repacked) ? 2 : 1;
}

static void place(mxc_tensor *t, arena *workspace) {
    t->data = arena_take(workspace, t->rows * t->cols * mxc_unit_bytes(t->format));
}

prepared_b mxc_read_prepared_b(const mxc_call *call) {
    mxc_quantized b;
    if (call->variant != REPACKED_VARIANT || !describe(call, &b))
        return (prepared_b){mxc_read_quantized(call, "b", "b_scale"), 0, call->workspace};
    /* Until there is a workspace, a pointer needs only to show its alignment. */
    static _Alignas(256) char nowhere[1];
    arena workspace = {call->workspace ? call->workspace : nowhere, 0};
    place(&b.data, &workspace);
    place(&b.scale, &workspace);
    return (prepared_b){b, workspace.used, workspace.memory + workspace.used};
}

mxc_gemm mxc_read_prepared_gemm(const mxc_call *call) {
    mxc_gemm gemm = mxc_read_gemm(call);
    const mxc_quantized b = mxc_read_prepared_b(call).b;
    if (b.layout == MXC_REPACKED)
        gemm.b = (mxc_scaled){b.data, b.scale, gemm.b.scaling, b.layout};
    return gemm;
}
