/* From a block's largest magnitude to its scale byte and the multiplier of its elements. */
#ifndef KERNELS_CORE_SCALING_H
#define KERNELS_CORE_SCALING_H

#include "kernels/core/scalar.h"

typedef struct block_scale {
    uint32_t byte;
    float multiplier;
} block_scale;

/* Each MX rule is a carry into the exponent of the maximum, so none needs a division or a log. */
typedef struct mx_scaling {
    uint32_t carry;      /* added to the maximum's bits before its exponent is read */
    uint32_t emax;       /* the element type's largest exponent */
    uint32_t first_step; /* maxima below these bits have byte 0 */
    uint32_t inf_byte;
    bool skip_nan; /* NaN stays out of the maximum and is kept in its element's code */
} mx_scaling;

KERNEL_FN block_scale mx_scale(uint32_t amax, const mx_scaling *scaling) {
    const uint32_t special = amax == F32_INF ? scaling->inf_byte : 255;
    uint32_t byte = smaller(((amax + scaling->carry) >> 23) - scaling->emax, 254);
    byte = amax < scaling->first_step ? 0 : byte;
    byte = amax < F32_INF ? byte : special;
    /* 2^-127, the reciprocal of byte 254, is subnormal. */
    const uint32_t reciprocal = byte == 255 ? F32_NAN : larger((254 - byte) << 23, 0x00400000);
    const block_scale scale = {byte, float_of(reciprocal)};
    return scale;
}

KERNEL_FN float decode_e8m0(uint32_t byte) {
    return float_of(byte == 255 ? F32_NAN : larger(byte << 23, 0x00400000));
}

KERNEL_FN float decode_ue4m3(uint32_t byte) {
    const element_type e4m3 = element_type_of(MXC_E4M3);
    return decode_element(byte & 0x7F, &e4m3);
}

KERNEL_FN bool follows_torchao(mxc_convention convention) {
    return convention == MXC_TORCHAO || convention == MXC_TORCHAO_CPU;
}

/* Magnitudes above the result are left out of the tensor's amax. */
KERNEL_HOST_FN uint32_t amax_limit(mxc_convention convention) {
    if (convention == MXC_DEFAULT)
        return F32_MAX;
    return convention == MXC_TRANSFORMER_ENGINE ? F32_INF : F32_MAGNITUDE;
}

/* PyTorch multiplies by the reciprocal on CUDA and divides on a CPU. */
KERNEL_FN float torch_divide(float value, float constant, mxc_convention convention) {
    return convention == MXC_TORCHAO_CPU ? value / constant : value * (1.0F / constant);
}

typedef struct nvfp4_scaling {
    mxc_convention convention;
    float tensor_scale, reciprocal;
} nvfp4_scaling;

KERNEL_FN nvfp4_scaling nvfp4_scaling_for(const float *amax, mxc_convention convention) {
    float scale = 1.0F;
    if (amax && *amax != 0.0F) {
        scale = follows_torchao(convention) ? torch_divide(*amax, 2688.0F, convention)
                                            : 2688.0F / *amax;
        if (!follows_torchao(convention) && scale > float_of(F32_MAX))
            scale = float_of(F32_MAX);
        if (scale == 0.0F)
            scale = 1.0F;
    }
    const nvfp4_scaling scaling = {convention, scale, 1.0F / scale};
    return scaling;
}

/* The byte nearest to a wanted scale, or NaN's. */
KERNEL_FN uint32_t encode_ue4m3(float wanted, uint32_t smallest) {
    const element_type e4m3 = element_type_of(MXC_E4M3);
    const uint32_t magnitude = bits_of(wanted) & F32_MAGNITUDE;
    const uint32_t byte = round_magnitude(smaller(larger(magnitude, smallest), e4m3.max),
                                          e4m3.fraction_bits, e4m3.min_normal);
    return magnitude > F32_INF ? e4m3.nan_code : byte;
}

KERNEL_FN uint32_t nvfp4_byte(uint32_t amax, const nvfp4_scaling *scaling) {
    const element_type e4m3 = element_type_of(MXC_E4M3);
    if (follows_torchao(scaling->convention)) {
        const float sixth = torch_divide(float_of(amax), 6.0F, scaling->convention);
        return encode_ue4m3(sixth / scaling->tensor_scale, e4m3.min_normal);
    }
    return encode_ue4m3(float_of(amax) * (scaling->tensor_scale * (1.0F / 6.0F)), 0);
}

/* A block with an Inf is cast under its saturated scale, which by default is then stored as NaN. */
KERNEL_FN uint32_t nvfp4_stored_byte(uint32_t byte, uint32_t amax, const nvfp4_scaling *scaling) {
    return amax == F32_INF && scaling->convention == MXC_DEFAULT
               ? element_type_of(MXC_E4M3).nan_code
               : byte;
}

KERNEL_FN float nvfp4_multiplier(uint32_t byte, const nvfp4_scaling *scaling) {
    const element_type e4m3 = element_type_of(MXC_E4M3);
    const float stored = decode_magnitude(byte, e4m3.fraction_bits, e4m3.min_normal);
    const float multiplier = follows_torchao(scaling->convention)
                                 ? scaling->reciprocal / stored
                                 : 1.0F / (stored * scaling->reciprocal);
    return float_of(smaller(bits_of(multiplier), F32_MAX));
}

KERNEL_FN block_scale nvfp4_scale(uint32_t amax, const nvfp4_scaling *scaling) {
    const uint32_t byte = nvfp4_byte(amax, scaling);
    const block_scale scale = {nvfp4_stored_byte(byte, amax, scaling),
                               nvfp4_multiplier(byte, scaling)};
    return scale;
}

/* What a block's elements are multiplied by when they are decoded. */
KERNEL_FN float nvfp4_decode_scale(uint32_t byte, const float *amax, mxc_convention convention) {
    const float stored = decode_ue4m3(byte);
    if (!amax)
        return stored;
    if (follows_torchao(convention))
        return torch_divide(*amax, 2688.0F, convention) * stored;
    return (stored * *amax) * (1.0F / 2688.0F);
}

KERNEL_FN float nvfp4_alpha(float a_amax, float b_amax) {
    return (a_amax / 2688.0F) * (b_amax / 2688.0F);
}

#endif
