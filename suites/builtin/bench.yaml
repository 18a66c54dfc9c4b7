# What `mxcheck bench` times unless it is given other cases.
sweeps:
  - {op: cast, fmt: [e4m3, e2m1], axis: all, scales: [plain, blocked], shape: &large 8192x7168}
  - {op: cast, fmt: e2m3, rule: rceil, axis: [row, both], shape: *large}
  - {op: cast, axis: [col, both], order: row-major, shape: *large}
  - {op: cast, axis: col, strides: transposed-scales, shape: *large}
  - {op: cast, in: [f32, f16], axis: [row, both], shape: *large}
  - {op: cast, axis: all, shape: 16384x16384}
  - {op: nvfp4_cast, amax: [given, computed], block: all, shape: *large}
  - {op: fp8_cast, scale: all, shape: 16384x7168}
  - {op: dequantize, fmt: e2m1, shape: *large}

  # Every operation at a small, a ragged and a large size.
  - {op: cast, axis: [row, both], scales: blocked, shape: &casts [64x7168, 6151x5608, *large]}
  - {op: cast, scales: [8x4, cdna4], shape: 8192x7168}
  - {op: cast, shape: 6151x5607}
  - {op: nvfp4_cast, amax: given, scales: blocked, shape: *casts}
  - {op: fp8_cast, shape: *casts}
  - {op: dequantize, axis: [row, col], shape: *casts}
  - {op: nvfp4_dequantize, shape: *casts}
  - {op: swizzle, shape: &scales [64x224, 98311x351, 131072x448]}
  - {op: unswizzle, shape: *scales}
  - {op: stochastic_cast, shape: *casts}
  - {op: stochastic_nvfp4_cast, amax: given, shape: *casts}
  - {op: hadamard, out: [bf16, e2m1], shape: [64x7168, 6151x5616, 8192x7168]}
  - {op: grouped_cast, scales: blocked, groups: 16, shape: *casts}
  - {op: grouped_nvfp4_cast, scales: blocked, groups: 16, shape: *casts}
  - {op: rms_norm, out: e4m3, out_scale: [vec128, mx], shape: &rows [64x7168, 6151x5608, 16384x7168]}
  - {op: layer_norm, out: e4m3, shape: *casts}
  - {op: activation, out: e4m3, out_scale: [vec128, mx], shape: *rows}
  - {op: gemm, scale: mx, out: bf16, shape: &products [1x4096x4096, 47x11000x5152, 2048x4096x4096]}
  - {op: gemm, a: bf16, b: e2m1, scale: mx, out: bf16, variant: [all], shape: *products}
  - {op: gemm, a: e4m3, scale: block128, out: bf16, shape: *products}
  - {op: weight_only_gemm, rounding: all, shape: *products}
  - {op: grouped_gemm, scale: mx, out: bf16, groups: 8, shape: [128x2048x2048, 1000x1408x2080, 4096x2048x4096]}
  - {op: proj_rope, shape: [16x24576x1536, 1000x12288x1536]}

  # Decoding, training, and experts.
  - {op: gemm, a: bf16, b: e2m1, scale: [mx, nvfp4], out: bf16, variant: [all], shape: &decoding [1x28672x8192, 16x28672x8192, 64x28672x8192, 256x28672x8192, 16x4096x4096]}
  - {op: weight_only_gemm, variant: [all], shape: *decoding}
  - {op: weight_only_gemm, rounding: weights, variant: [all], shape: 256x28672x8192}
  - {op: gemm, scale: mx, out: bf16, variant: [all], shape: *decoding}
  - {op: gemm, scale: [outer, block128, mx, nvfp4], out: bf16, shape: 8192x8192x8192}
  - {op: grouped_gemm, a: bf16, b: e2m1, scale: mx, out: bf16, groups: 16, sizes: even, variant: [all], shape: 256x4096x7168}
  - {op: grouped_gemm, scale: [block128, mx], out: bf16, groups: 8, sizes: even, shape: 32768x4096x7168}

  - {op: proj_rope, in: all, w: all, shape: 4096x24576x1536}
