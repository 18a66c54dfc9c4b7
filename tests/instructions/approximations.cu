// Runs each form of each elementary function on every fp32 input, and holds it to its enclosure.
#include <cstdio>

#include "common/util.h"
#include "reference/define/format.h"

// The enclosures themselves are compiled for the GPU, whose fp64 functions are good to 2 ULPs.
#undef ALWAYS_INLINE
#define ALWAYS_INLINE static __device__ __forceinline__
#include "reference/enclose/range.h"

#define DEFINE_INSTRUCTION(name, text)                                                             \
    static __device__ float name(float x) {                                                        \
        float y = 0;                                                                               \
        asm(text " %0, %1;" : "=f"(y) : "f"(x));                                                   \
        return y;                                                                                  \
    }
DEFINE_INSTRUCTION(ex2_approx, "ex2.approx.ftz.f32")
DEFINE_INSTRUCTION(lg2_approx, "lg2.approx.ftz.f32")
DEFINE_INSTRUCTION(sqrt_approx, "sqrt.approx.ftz.f32")
DEFINE_INSTRUCTION(rsqrt_approx, "rsqrt.approx.ftz.f32")
DEFINE_INSTRUCTION(rcp_approx, "rcp.approx.ftz.f32")
DEFINE_INSTRUCTION(tanh_approx, "tanh.approx.f32")

// Triton's division.
static __device__ float div_full(float a, float b) {
    float y = 0;
    asm("div.full.f32 %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b));
    return y;
}

static __device__ float sigmoid_of_triton(float x) {
    return div_full(1, 1 + __expf(-x));
}

// Each is the form, of x, and its enclosure, of the range r.
// clang-format off
#define FORMS(X)                                                                \
    X(expf(x), range_exp(r))                                                    \
    X(__expf(x), range_exp(r))                                                  \
    X(ex2_approx(x), range_exp2(r))                                             \
    X(logf(x), range_log(r, false, false))                                      \
    X(log2f(x), range_log(r, true, false))                                      \
    X(__logf(x), range_log(r, false, true))                                     \
    X(lg2_approx(x), range_log(r, true, true))                                  \
    X(sqrt_approx(x), range_sqrt(r))                                            \
    X(rsqrt_approx(x), range_rsqrt(r))                                          \
    X(rcp_approx(x), range_divide(only(1), r, false))                           \
    X(div_full(1.7F, x), range_divide(only(1.7F), r, false))                    \
    X(div_full(x, 448), range_divide(r, only(448), false))                      \
    X(sigmoid_of_triton(x), range_sigmoid(r, false))                            \
    X(0.5F * tanh_approx(0.5F * x) + 0.5F, range_sigmoid(r, true))              \
    X(tanhf(x), range_tanh(r, false))                                           \
    X(2 * sigmoid_of_triton(2 * x) - 1, range_tanh(r, false))                   \
    X(tanh_approx(x), range_tanh(r, true))                                      \
    X(erff(x), range_erf(r))                                                    \
    X(sinf(x), range_wave(sin, r, false))                                       \
    X(cosf(x), range_wave(cos, r, false))                                       \
    X(__sinf(x), range_wave(sin, r, true))                                      \
    X(__cosf(x), range_wave(cos, r, true))
// clang-format on

struct tally {
    unsigned long long outside;
    unsigned first_outside; // the input's bits
    unsigned most_used;     // the bits of the largest share of the allowed error
};

static __device__ void count(tally *found, uint32_t bits, float y, value_range allowed) {
    if (is_anything(allowed))
        return;
    if (must_be_nan(allowed) ? !isnan(y) : !(y >= allowed.low && y <= allowed.high)) {
        atomicAdd(&found->outside, 1);
        atomicMin(&found->first_outside, bits);
        return;
    }
    const double room = (y < allowed.centre ? allowed.low : allowed.high) - allowed.centre;
    const auto used = (float)((y - allowed.centre) / room);
    if (isfinite(y) && fabsf(y) > 2 * FLT_MIN && used > __uint_as_float(found->most_used))
        atomicMax(&found->most_used, __float_as_uint(used));
}

static __global__ void measure(tally *tallies) {
    const uint32_t bits = blockIdx.x * blockDim.x + threadIdx.x;
    const float x = __uint_as_float(bits);
    const value_range r = in_fp32_range(only(x));
#define MEASURE(form, enclosure) count(tallies++, bits, form, inherit(enclosure, r));
    FORMS(MEASURE)
}

int main() {
#define NAME(form, enclosure) #form,
    static const char *const names[] = {FORMS(NAME)};
    constexpr int threads = 256;
    tally *tallies = nullptr;
    cudaError_t status = cudaMallocManaged(&tallies, COUNT_OF(names) * sizeof(tally));
    if (status == cudaSuccess) {
        for (int i = 0; i < COUNT_OF(names); i++)
            tallies[i] = {0, UINT32_MAX, 0};
        measure<<<(1ULL << 32) / threads, threads>>>(tallies);
        status = cudaGetLastError();
    }
    status = status == cudaSuccess ? cudaDeviceSynchronize() : status;
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        return 2;
    }
    bool passed = true;
    for (int i = 0; i < COUNT_OF(names); i++) {
        printf("%-40s uses %3.0f%% of its allowed error", names[i],
               100 * f32_from_bits(tallies[i].most_used));
        if (tallies[i].outside)
            printf("; FAIL on %llu inputs, from 0x%08x", tallies[i].outside,
                   tallies[i].first_outside);
        printf("\n");
        passed &= tallies[i].outside == 0;
    }
    return passed ? 0 : 1;
}
