#include "reference/fast/operand.h"

#include <stdlib.h>

#include "common/util.h"

operand operand_open(const mxc_tensor *codes, int64_t length, const mxc_tensor *scales,
                     int row_shift, int block_shift) {
    operand x = {.codes = *codes,
                 .length = length,
                 .values = format_values(codes->format),
                 .min_normal = format_grid(codes->format).min_normal,
                 .scaled = scales != NULL,
                 .scale_format = scales ? scales->format : MXC_F32,
                 .blocks = scales ? scales->cols : 1,
                 .block_shift = scales ? block_shift : WHOLE_SHIFT,
                 .alpha = 1};
    x.owns_codes = codes->col_stride != 1 || codes->row_stride != codes->cols;
    if (x.owns_codes) {
        x.codes = matrix_new(codes->format, codes->rows, codes->cols);
        matrix_copy(&x.codes, codes);
    }
    if (x.scale_format == MXC_UE4M3)
        x.scale_min_normal = format_grid(MXC_UE4M3).min_normal;
    const double *values = format_values(x.scale_format);
    x.scales = xcalloc((size_t)(codes->rows * x.blocks), sizeof(double));
#pragma omp parallel for if (codes->rows * x.blocks > PARALLEL_ELEMENTS)
    for (int64_t row = 0; row < codes->rows; row++)
        for (int64_t block = 0; block < x.blocks; block++)
            x.scales[row * x.blocks + block] =
                scales ? code_value(values, matrix_get(scales, row >> row_shift, block)) : 1;
    return x;
}

void operand_close(operand *x) {
    if (x->owns_codes)
        matrix_free(&x->codes);
    free(x->scales);
    x->scales = NULL;
}

operand operand_rows(const operand *x, int64_t first, int64_t count) {
    operand view = *x;
    view.codes = matrix_window(&x->codes, (region){first, 0, count, x->codes.cols});
    view.scales += first * x->blocks;
    view.row_alphas = x->row_alphas ? x->row_alphas + first : NULL;
    return view;
}

/* One loop for each way of storing codes. */
void operand_read(const operand *x, int64_t row, int64_t first, int count, double *elements,
                  int stride) {
    const void *codes = matrix_window(&x->codes, (region){row, 0, 1, x->codes.cols}).data;
    const uint8_t *bytes = codes;
    const double *values = x->values;
    switch (format_bits(x->codes.format)) {
    case 4:
        for (int64_t i = 0, k = first; i < count; i++, k++)
            elements[i * stride] = values[bytes[k >> 1] >> (k & 1) * 4 & 0xF];
        break;
    case 8:
        for (int i = 0; i < count; i++)
            elements[i * stride] = values[bytes[first + i]];
        break;
    case 16:
        for (int i = 0; i < count; i++)
            elements[i * stride] = values[((const uint16_t *)codes)[first + i]];
        break;
    default:
        for (int i = 0; i < count; i++)
            elements[i * stride] = f32_from_bits(((const uint32_t *)codes)[first + i]);
    }
}
