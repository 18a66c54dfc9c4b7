# Every edit: each operation, format and rule once. golden/L0.h5 holds these cases.
level: L0
sweeps:
  - {op: cast, fmt: all, data: [ones, identity], shape: 32x64}
  - {op: cast, fmt: all, rule: all, data: varied, shape: 32x128}
  - {op: cast, fmt: all, data: specials, shape: whole}
  - {op: cast, in: [f32, f16], fmt: [e4m3, e2m1], axis: [row, both], data: varied, shape: 32x64}
  - {op: cast, fmt: [e4m3, e2m1], rule: rceil, axis: [col, both], order: all, data: varied, shape: 64x64}
  - {op: cast, rule: rceil, axis: [row, both], scales: blocked, data: normal, shape: 128x128}
  - {op: cast, fmt: [e4m3, e2m1], axis: both, scales: [plain, blocked], data: varied, shape: 33x35}
  - {op: cast, rule: rceil, convention: all, data: [zeros, specials], shape: whole}

  - {op: nvfp4_cast, levels: all, data: [ones, identity, zeros, specials], shape: 32x160}
  - {op: nvfp4_cast, levels: all, block: all, data: varied, shape: 32x64}
  - {op: nvfp4_cast, amax: given, convention: all, scales: blocked, data: normal, shape: 128x64}

  - {op: dequantize, fmt: all, data: bits, shape: 16x128}
  - {op: dequantize, out: [f32, f16], axis: all, scales: blocked, data: bits, shape: 32x64}
  - {op: nvfp4_dequantize, levels: all, data: bits, shape: 16x128}

  - {op: swizzle, order: all, shape: [128x4, 130x5]}
  - {op: unswizzle, order: all, shape: [128x4, 130x5]}

  - {op: fp8_cast, scale: all, data: varied, shape: 33x160}

  - {op: gemm, a: [bf16, f16], data: [identity, ones, exact, normal], shape: 16x16x64}
  - {op: gemm, a: e4m3, scale: [scalar, outer, vec128, block128], data: [one-scale, exact, normal], shape: 16x16x256}
  - {op: gemm, a: e4m3, scale: scalar, fast: on, data: [exact, normal], shape: 16x16x256}
  - {op: gemm, a: [e4m3, e5m2, e2m3, e3m2, e2m1], scale: mx, data: [exact, normal], shape: [8x16x64, 20x8x64]}
  - {op: gemm, scale: [mx, nvfp4], scales: blocked, data: [identity, one-block, one-scale, range], shape: 32x16x64}
  - {op: gemm, scale: [mx, nvfp4], out: e2m1, out_scale: [mx, nvfp4], data: normal, shape: 8x32x64}

  - {op: proj_rope, in: all, w: all, data: [exact, normal], shape: 3x192x32}

  - {op: swizzle, scales: [8x4, cdna4], shape: 33x9}
  - {op: stochastic_cast, shape: 32x64}
  - {op: stochastic_nvfp4_cast, shape: 32x64}
  - {op: hadamard, out: [bf16, e2m1], data: [identity, normal], shape: 16x32}
  - {op: linear, recipe: [mxfp8_cublas_rceil, nvfp4], pass: all, shape: 8x16x32}
  - {op: grouped_cast, grouping: all, sizes: sparse, shape: 64x32}
  - {op: grouped_nvfp4_cast, grouping: all, sizes: sparse, shape: 64x32}
  - {op: grouped_gemm, scale: nvfp4, grouping: all, sizes: sparse, shape: 64x8x32}
