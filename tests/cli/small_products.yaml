# Small enough to run on many seeds.
sweeps:
  - {op: gemm, a: [f32, bf16, f16], data: &data [exact, normal, varied, positive, extremes, subnormals, specials], shape: 3x9x150}
  - {op: gemm, a: e5m2, b: e4m3, scale: [scalar, block128], data: *data, shape: 4x7x300}
  - {op: gemm, a: [e4m3, e2m1], scale: mx, out: bf16, data: *data, shape: 8x6x100}
  - {op: gemm, scale: nvfp4, levels: 1, data: *data, shape: 6x8x130}
  - {op: gemm, scale: nvfp4, data: [normal, single], shape: 6x8x130}
  - {op: gemm, a: [bf16, e4m3], out: [f16, e2m1], data: [normal, range, bits, cancel], shape: 2x35x7}
