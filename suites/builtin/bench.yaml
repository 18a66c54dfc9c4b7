# What `mxcheck bench` times unless it is given other cases.
sweeps:
  - {op: cast, axis: all, rule: [floor, rceil], scales: all, shape: 16384x16384}
  - {op: cast, axis: [col, both], order: row-major, scales: all, shape: 16384x16384}
  - {op: cast, axis: col, strides: transposed-scales, shape: 16384x16384}
  - {op: cast, fmt: e2m1, rule: [floor, rceil], scales: all, shape: 16384x16384}
  - {op: nvfp4_cast, amax: given, scales: all, shape: 16384x16384}
  - {op: nvfp4_cast, amax: given, block: 16x16, shape: 16384x16384}
  - {op: nvfp4_cast, amax: computed, shape: 16384x16384}
  - {op: cast, fmt: [e2m3, e2m1], axis: [row, both], shape: 16384x16384}
  - {op: cast, in: [f32, f16], axis: [row, both], shape: 16384x16384}
  - {op: dequantize, fmt: [e4m3, e2m1], shape: 16384x16384}

  - {op: cast, shape: &smaller [8192x14336, 4096x4096], axis: all, scales: all}
  - {op: cast, fmt: e2m1, shape: *smaller}
  - {op: nvfp4_cast, amax: given, shape: *smaller}
