# What `mxcheck bench` times unless it is given other cases.
sweeps:
  - {op: cast, axis: all, rule: [floor, rceil], scales: [plain, blocked], shape: 16384x16384}
  - {op: cast, axis: [col, both], order: row-major, scales: [plain, blocked], shape: 16384x16384}
  - {op: cast, axis: col, strides: transposed-scales, shape: 16384x16384}
  - {op: cast, fmt: e2m1, rule: [floor, rceil], scales: [plain, blocked], shape: 16384x16384}
  - {op: nvfp4_cast, amax: given, scales: [plain, blocked], shape: 16384x16384}
  - {op: nvfp4_cast, amax: given, block: 16x16, shape: 16384x16384}
  - {op: nvfp4_cast, amax: computed, shape: 16384x16384}
  - {op: cast, fmt: [e2m3, e2m1], axis: [row, both], shape: 16384x16384}
  - {op: cast, in: [f32, f16], axis: [row, both], shape: 16384x16384}
  - {op: dequantize, fmt: [e4m3, e2m1], shape: 16384x16384}

  - {op: cast, shape: &smaller [8192x14336, 4096x4096], axis: all, scales: [plain, blocked]}
  - {op: cast, fmt: e2m1, shape: *smaller}
  - {op: nvfp4_cast, amax: given, shape: *smaller}
  - {op: fp8_cast, scale: all, shape: 8192x14336}

  - {op: gemm, scale: [mx, nvfp4], scales: blocked, out: bf16, shape: 8192x8192x8192}
  - {op: gemm, a: [e4m3, e2m1], scale: mx, scales: [plain, blocked], out: bf16, shape: 16x28672x8192}
  - {op: gemm, scale: nvfp4, scales: blocked, out: bf16, shape: 16x28672x8192}

  - {op: proj_rope, in: all, w: all, shape: 4096x24576x1536}
