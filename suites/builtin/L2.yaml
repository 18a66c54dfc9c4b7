# Every merge: production shapes, and data that stresses the error distribution.
level: L2
sweeps:
  # Llama-3 8B and 70B: activations at 8192 tokens, and weights.
  - op: cast
    rule: rceil
    axis: both
    scales: blocked
    data: outliers
    shape: &llama
      [8192x4096, 8192x14336, 6144x4096, 28672x4096, 4096x14336, 10240x8192, 8192x28672, 1280x8192,
       8192x3584, 128256x4096]
  # DeepSeek-V3: activations at 16384 tokens, and weights.
  - op: cast
    rule: rceil
    axis: both
    scales: blocked
    data: heavy
    shape: &deepseek
      [16384x7168, 16384x1536, 16384x576, 24576x1536, 576x7168, 32768x512, 7168x16384, 18432x7168,
       2048x7168, 512x2048]
  - {op: cast, axis: [row, col], data: normal, shape: *llama}
  - {op: cast, fmt: e2m1, rule: even, scales: blocked, data: heavy, shape: *deepseek}
  - {op: nvfp4_cast, scales: blocked, data: outliers, shape: *llama}
  - {op: nvfp4_cast, block: 16x16, scales: blocked, data: normal, shape: *deepseek}
  # Decoding, and token counts that fill no tile.
  - {op: cast, fmt: [e4m3, e2m1], axis: [row, both], scales: blocked, data: outliers, shape: [1x14336, 7x7168, 4099x7168]}
  - {op: nvfp4_cast, scales: blocked, data: outliers, shape: [1x14336, 7x7168, 4099x7168]}

  # Formats and rules side by side on the same data.
  - {op: cast, fmt: all, rule: all, data: [normal, heavy, outliers], shape: 2048x4096}
  - {op: cast, in: [f32, f16], fmt: all, rule: rceil, axis: both, order: all, data: heavy, shape: 2048x4096}
  - {op: nvfp4_cast, levels: all, block: all, convention: all, data: [normal, heavy, outliers], shape: 2048x4096}
  # Every scale boundary in every lane, for the formats and axes that L1 leaves out.
  - {op: cast, in: all, fmt: all, rule: all, axis: all, data: boundaries, shape: whole}

  - {op: dequantize, fmt: [e4m3, e2m1], axis: all, scales: [plain, blocked], shape: 4096x7168}
  - {op: nvfp4_dequantize, scales: [plain, blocked], shape: 4096x7168}
  - {op: swizzle, order: all, shape: &scales [8192x448, 128256x128, 16384x224]}
  - {op: unswizzle, order: all, shape: *scales}

  - {op: fp8_cast, scale: all, data: outliers, shape: [16384x7168, 4099x1536]}

  # Llama-3 8B: fused QKV, down, and a weight gradient, which sums over the tokens.
  - {op: gemm, a: bf16, out: bf16, data: outliers, shape: &layers [4096x6144x4096, 2048x4096x14336]}
  - {op: gemm, scale: mx, scales: blocked, out: bf16, data: [exact, outliers], shape: *layers}
  - {op: gemm, a: e5m2, b: e4m3, scale: scalar, out: bf16, data: heavy, shape: 1024x4096x8192}
  # DeepSeek-V3: an expert, and KV down.
  - {op: gemm, a: e4m3, scale: [outer, block128], out: bf16, data: [exact, heavy], shape: &deepseek_layers [512x2048x7168, 4096x576x7168]}
  - {op: gemm, a: e2m1, scale: [mx, nvfp4], scales: blocked, out: bf16, data: [exact, heavy], shape: *deepseek_layers}
  - {op: gemm, a: e4m3, b: [e2m3, e2m1], scale: mx, out: e4m3, data: heavy, shape: 512x2048x7168}
  # Decoding.
  - {op: gemm, a: [e4m3, e2m1], scale: mx, scales: [plain, blocked], out: bf16, data: [exact, outliers], shape: [1x4096x14336, 16x7168x2048]}
  - {op: gemm, scale: nvfp4, scales: blocked, out: bf16, data: [exact, outliers], shape: 8x7168x2048}
  # Each way of storing weights, from few rows to many, with more tiles than a GPU runs at once.
  - {op: gemm, a: [bf16, f16], b: [e4m3, e2m3, e2m1], scale: mx, out: bf16, variant: [all], data: &telling [scattered, varied], shape: &batches [13x17000x1184, 29x4100x2208, 50x17000x416, 120x17000x416, 500x8500x416]}
  - {op: gemm, a: [bf16, e2m1], b: e2m1, scale: nvfp4, scales: blocked, variant: [all], data: *telling, shape: *batches}
  - {op: gemm, a: [bf16, e4m3], b: e4m3, scale: [outer, block128], data: *telling, shape: *batches}
  - {op: grouped_gemm, a: [bf16, f16], data: scattered, shape: &experts [60x2200x1184, 300x2200x416, 3000x2200x416]}
  - {op: grouped_gemm, scale: [outer, block128, mx, nvfp4], out: bf16, variant: [all], data: scattered, shape: *experts}
  - {op: weight_only_gemm, in: all, group: [32, 128], rounding: all, variant: [all], shape: [13x17000x1152, 29x4100x2304, 50x17000x512, 250x17000x512]}
  - {op: gemm, a: bf16, b: e2m1, scale: mx, out: bf16, data: exact, shape: 4096x4096x4096}
  # The whole range of scales, on many tiles.
  - {op: gemm, scale: mx, data: [varied, extremes, specials], shape: 640x768x1024}
  - {op: gemm, a: bf16, b: [e5m2, e2m1], scale: mx, variant: [all], data: all, shape: [12x272x1184, 72x272x1184]}
  - {op: gemm, a: [f32, bf16], data: [varied, extremes], shape: 640x768x1024}

  # DeepSeek-V3's Q up-projection, and the sixteenth of it that tensor parallelism leaves.
  - {op: proj_rope, in: all, w: all, data: normal, shape: 2048x24576x1536}
  - {op: proj_rope, in: all, w: all, tables: random, data: exact, shape: 4099x1536x1536}

  # Gradients under the NVFP4 training recipe, and DeepSeek-V3's experts.
  - {op: stochastic_cast, rule: rceil, scales: blocked, data: heavy, shape: 8192x4096}
  - {op: stochastic_nvfp4_cast, scales: blocked, data: heavy, shape: 8192x4096}
  - {op: hadamard, out: [bf16, e2m1], scales: blocked, strides: transposed, data: outliers, shape: 2048x4096}
  - {op: linear, recipe: [mxfp8_cublas_rceil, nvfp4], pass: all, data: outliers, shape: 2304x2304x4096}
  - {op: grouped_cast, rule: rceil, scales: blocked, grouping: all, groups: 32, data: outliers, shape: 8192x7168}
  - {op: grouped_nvfp4_cast, scales: blocked, grouping: all, groups: 256, sizes: sparse, data: outliers, shape: 16384x2048}
  - {op: grouped_gemm, scale: [block128, mx], scales: blocked, out: bf16, grouping: masked, data: exact, shape: 1024x2048x7168}

  - {op: rms_norm, residual: [none, rounded], out: [bf16, e4m3], shape: [4096x7168, 1x16384]}
  - {op: layer_norm, shape: 4096x4096}
  - {op: activation, out: [bf16, e4m3], shape: 2048x14336}
  - {op: int_cast, per: [row, group], shape: 4096x7168}
  - {op: gemm_epilogue, act: gelu_tanh, shape: 512x4096x4096}
  - {op: int_gemm, shape: 512x4096x4096}
  - {op: weight_only_gemm, zero_point: [off, on], shape: 16x14336x4096}
  - {op: attention, mask: causal, kv_heads: 2, sharing: 4, shape: 2048x2048x128, data: [normal, needle]}
  - {op: attention, shape: [64x64x64, 64x512x64, 64x4096x64, 64x32768x64]}
  - {op: attention, in: [bf16, e4m3], cache: paged, sequences: 4, kv_heads: 2, sharing: 4, shape: 4x16384x128, data: [normal, hot]}
