/* The sm_90a instructions that the wgmma kernels are made of. Addresses are in shared memory. */
#ifndef KERNELS_CORE_HOPPER_CUH
#define KERNELS_CORE_HOPPER_CUH

#include <cuda.h>

#include "kernels/core/runs.cuh"

KERNEL_FN void barrier_init(const uint64_t &barrier, unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(&barrier)),
                 "r"(arrivals)
                 : "memory");
}

KERNEL_FN void barrier_wait(const uint64_t &barrier, unsigned parity) {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        "@!done bra again; }" ::"r"(shared_address(&barrier)),
        "r"(parity)
        : "memory");
}

KERNEL_FN void barrier_arrive(const uint64_t &barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(&barrier))
                 : "memory");
}

/* On the same barrier of another block of the cluster, or of this one. */
KERNEL_FN void barrier_arrive_in(const uint64_t &barrier, unsigned rank) {
    asm volatile(
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
        "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(shared_address(&barrier)),
        "r"(rank)
        : "memory");
}

KERNEL_FN void barrier_expect(const uint64_t &barrier, unsigned bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(&barrier)),
        "r"(bytes)
        : "memory");
}

/* Sixteen bytes at the same address of a block of the cluster. */
KERNEL_FN float4 load_from_rank(const void *source, unsigned rank) {
    float4 four;
    asm volatile("{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %4, %5;"
                 "ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [remote]; }"
                 : "=f"(four.x), "=f"(four.y), "=f"(four.z), "=f"(four.w)
                 : "r"(shared_address(source)), "r"(rank)
                 : "memory");
    return four;
}

KERNEL_FN void cluster_sync() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/* It orders only shared memory, and so need not wait for global loads and stores. */
KERNEL_FN void cluster_sync_shared() {
    asm volatile("fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed;"
                 "barrier.cluster.wait;" ::
                     : "memory");
}

KERNEL_FN void load_box(const void *target, const CUtensorMap &map, int inner, int outer,
                        const uint64_t &barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(target)),
                 "l"(&map), "r"(inner), "r"(outer), "r"(shared_address(&barrier))
                 : "memory");
}

KERNEL_FN void prefetch_box(const CUtensorMap &map, int inner, int outer) {
    asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(&map),
                 "r"(inner), "r"(outer));
}

/* Into both blocks of the cluster. */
KERNEL_FN void multicast_box(const void *target, const CUtensorMap &map, int inner, int outer,
                             const uint64_t &barrier) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(target)),
        "l"(&map), "r"(inner), "r"(outer), "r"(shared_address(&barrier)), "h"((uint16_t)3)
        : "memory");
}

/* For 128-byte lines, swizzled in groups of eight. `slab_bytes` apart, they continue along N. */
KERNEL_FN uint64_t matrix_descriptor(const void *start, unsigned slab_bytes) {
    return (shared_address(start) & 0x3FFFF) >> 4 | (uint64_t)(slab_bytes >> 4) << 16 |
           (uint64_t)(1024 >> 4) << 32 | 1ULL << 62;
}

enum { ACCUMULATORS = 96 };

#define FOUR(d, i) "+f"((d)[i]), "+f"((d)[(i) + 1]), "+f"((d)[(i) + 2]), "+f"((d)[(i) + 3])
#define SIXTEEN(d, i) FOUR(d, i), FOUR(d, (i) + 4), FOUR(d, (i) + 8), FOUR(d, (i) + 12)
#define ALL_ACCUMULATORS(d)                                                                        \
    SIXTEEN(d, 0), SIXTEEN(d, 16), SIXTEEN(d, 32), SIXTEEN(d, 48), SIXTEEN(d, 64), SIXTEEN(d, 80)
#define TEN(n)                                                                                     \
    "%" #n "0, %" #n "1, %" #n "2, %" #n "3, %" #n "4, %" #n "5, %" #n "6, %" #n "7, %" #n         \
    "8, %" #n "9, "

/* 64 x 192 x 16 in bf16, added to `d` unless `adds` is false. */
template <bool B_ALONG_N>
KERNEL_FN void start_multiply(float (&d)[ACCUMULATORS], uint64_t a, uint64_t b, bool adds) {
    /* clang-format off */
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %98, 0;"
                 "wgmma.mma_async.sync.aligned.m64n192k16.f32.bf16.bf16 {"
                 TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8)
                 "%90, %91, %92, %93, %94, %95}, %96, %97, adds, 1, 1, 0, %99; }"
                 : ALL_ACCUMULATORS(d)
                 : "l"(a), "l"(b), "r"((int)adds), "n"((int)B_ALONG_N));
    /* clang-format on */
}

#define EIGHT(d) FOUR(d, 0), FOUR(d, 4)
#define THIRTY_TWO(d, i) SIXTEEN(d, i), SIXTEEN(d, (i) + 16)
#define SIXTY_FOUR(d, i) THIRTY_TWO(d, i), THIRTY_TWO(d, (i) + 32)
#define SIXTY TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5)

/* clang-format off */
#define FROM_REGISTERS(n, types, sums, factors, flag, ...)                                         \
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, " flag ", 0;"                               \
                 "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." types                           \
                 " {" sums "}, " factors ", adds, 1, 1, 0; }"                                      \
                 : __VA_ARGS__                                                                     \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"((int)adds)              \
                 : "memory")
#define FOR_WIDTH(n, ...)                                                                          \
    if constexpr (2 * SUMS == (n) && TYPE == MXC_F16)                                              \
        FROM_REGISTERS(n, "f16.f16", __VA_ARGS__);                                                 \
    if constexpr (2 * SUMS == (n) && TYPE == MXC_BF16)                                             \
        FROM_REGISTERS(n, "bf16.bf16", __VA_ARGS__)

/* 64 x 2 SUMS x 16, with the first factor in registers. */
template <mxc_format TYPE, int SUMS>
KERNEL_FN void start_multiply(float (&d)[SUMS], const uint32_t *a, uint64_t b, bool adds) {
    FOR_WIDTH(16, "%0, %1, %2, %3, %4, %5, %6, %7", "{%8, %9, %10, %11}, %12", "%13", EIGHT(d));
    FOR_WIDTH(32, TEN() "%10, %11, %12, %13, %14, %15", "{%16, %17, %18, %19}, %20", "%21",
              SIXTEEN(d, 0));
    FOR_WIDTH(64, TEN() TEN(1) TEN(2) "%30, %31",
              "{%32, %33, %34, %35}, %36", "%37", THIRTY_TWO(d, 0));
    FOR_WIDTH(128, SIXTY "%60, %61, %62, %63",
              "{%64, %65, %66, %67}, %68", "%69", SIXTY_FOUR(d, 0));
    FOR_WIDTH(256, SIXTY TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)
                   "%120, %121, %122, %123, %124, %125, %126, %127",
              "{%128, %129, %130, %131}, %132", "%133", SIXTY_FOUR(d, 0), SIXTY_FOUR(d, 64));
}
/* clang-format on */

KERNEL_FN void begin_multiplies() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

KERNEL_FN void end_multiplies() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* For all groups but the last. */
KERNEL_FN void wait_for_earlier_multiplies() {
    asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

/* Nothing that reads `d` may move above this. */
template <int SUMS>
KERNEL_FN void wait_for_multiplies(float (&d)[SUMS]) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
    for (float &sum : d)
        asm volatile("" : "+f"(sum));
}

KERNEL_FN uint32_t bf16_pair(const float *two) {
    return narrow_pair<MXC_BF16>(two[0], two[1]);
}

/* A warp's 16 x 16 accumulators as bf16. Lane l points at row l % 16, from column 8 * (l / 16). */
KERNEL_FN void store_square(const void *target, const float *eight) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                     shared_address(target)),
                 "r"(bf16_pair(eight)), "r"(bf16_pair(eight + 2)), "r"(bf16_pair(eight + 4)),
                 "r"(bf16_pair(eight + 6))
                 : "memory");
}

/*
 * For TMA's boxes of `box_rows` swizzled lines of `line_bytes`. Whatever lies outside the tensor is
 * read as zero, which serves all ragged edges.
 */
static inline bool describe_boxes(CUtensorMap *map, const mxc_tensor &t, unsigned box_rows,
                                  unsigned line_bytes = 128) {
    static const auto encode = [] {
        void *found = nullptr;
        cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000,
                                         cudaEnableDefault);
        return (decltype(cuTensorMapEncodeTiled) *)found;
    }();
    const unsigned unit = mxc_unit_bytes(t.format);
    const cuuint64_t sizes[] = {(cuuint64_t)t.cols, (cuuint64_t)t.rows};
    const cuuint64_t pitch = unit * (t.rows == 1 ? divide_up(t.cols, 16) * 16 : t.row_stride);
    const cuuint32_t box[] = {line_bytes / unit, box_rows};
    const cuuint32_t steps[] = {1, 1};
    const auto swizzle = (CUtensorMapSwizzle)(CU_TENSOR_MAP_SWIZZLE_32B + line_bytes / 64);
    return encode &&
           encode(map, unit == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16,
                  2, t.data, sizes, &pitch, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                  CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

#endif
