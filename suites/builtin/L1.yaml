# Every pull request. golden/L1.digests holds the digests of these cases.
level: L1
sweeps:
  # Directed values, in every lane and with both signs, for each format, rule and axis.
  - op: cast
    in: all
    fmt: &mx [e4m3, e5m2, e2m3, e3m2, e2m1]
    rule: all
    axis: all
    data: [zeros, midpoints, subnormals, specials, extremes]
    shape: whole
  - op: cast
    in: all
    fmt: [e4m3fnuz, e5m2fnuz, int8]
    rule: all
    axis: both
    data: [zeros, midpoints, subnormals, specials, extremes]
    shape: whole
  # This shape holds every scale boundary with both signs; the whole pattern, 32 times larger,
  # also puts each in every lane.
  - {op: cast, in: all, fmt: all, rule: all, axis: all, data: boundaries, shape: 608x256}
  - {op: cast, in: f32, rule: all, axis: all, data: boundaries, shape: whole}
  - {op: cast, in: [bf16, f16], rule: all, axis: both, data: boundaries, shape: whole}
  - {op: cast, in: f32, fmt: e2m1, rule: [floor, rceil], axis: both, data: boundaries, shape: whole}
  - {op: cast, in: all, fmt: all, rule: [floor, rceil], axis: both, data: scales, shape: whole}
  - op: cast
    in: all
    fmt: [e4m3, e5m2, e2m3, e2m1, e4m3fnuz]
    rule: rceil
    axis: [row, both]
    convention: [torchao, transformer-engine]
    data: [specials, extremes]
    shape: whole
  - {op: cast, in: f32, fmt: *mx, rule: rceil, convention: all, data: boundaries, shape: 608x256}
  - {op: cast, in: all, fmt: all, axis: both, convention: [default, transformer-engine], data: bits, shape: 64x128}
  # Directed values again where the pointers are unaligned, which is often another code path.
  - {op: cast, in: all, fmt: *mx, rule: rceil, axis: both, strides: odd, data: [midpoints, subnormals, specials, extremes], shape: whole}

  # Shapes: empty, one row or column, ragged blocks, and both sides of a tile.
  - op: cast
    fmt: [e4m3, e2m1]
    axis: all
    order: all
    scales: all
    data: varied
    shape: &shapes
      [0x0, 0x64, 64x0, 1x1, 1x32, 1x4096, 1x4099, 4099x1, 3x31, 31x33, 33x63, 8x40, 40x48, 96x160,
       127x129, 129x127, 128x128, 136x264, 257x96, 288x544, 1184x160, 144x1000, 288x2048]
  - {op: cast, in: all, fmt: all, rule: rceil, axis: both, scales: all, data: varied, shape: [33x63, 160x288]}
  # Strides and alignment.
  - op: cast
    in: [f32, bf16]
    fmt: [e4m3, e2m1]
    axis: all
    order: all
    scales: all
    strides: &strided [padded, odd, offset-in, offset-out, transposed, transposed-scales]
    data: varied
    shape: [37x70, 160x96]
  - {op: cast, in: f16, fmt: [e5m2, e3m2], axis: both, strides: *strided, data: varied, shape: 160x96}
  - {op: cast, in: all, fmt: [e3m2, e2m1], axis: both, strides: [dense, padded], data: varied, shape: 160x992}
  - {op: cast, fmt: *mx, rule: all, data: normal, shape: 256x256}

  - op: nvfp4_cast
    in: all
    levels: all
    convention: all
    data: [zeros, midpoints, boundaries, scales, subnormals, specials, extremes]
    shape: whole
  - {op: nvfp4_cast, in: [f32, bf16], convention: all, data: rescaled, shape: whole}
  - {op: nvfp4_cast, in: all, block: 16x16, data: [midpoints, boundaries, specials], shape: whole}
  - {op: nvfp4_cast, strides: odd, convention: all, data: [midpoints, specials], shape: whole}
  - {op: nvfp4_cast, in: all, amax: all, convention: all, data: [normal, varied], shape: 128x256}
  - {op: nvfp4_cast, levels: all, convention: all, data: bits, shape: 64x128}
  - {op: nvfp4_cast, levels: all, block: all, scales: all, data: varied, shape: *shapes}
  - {op: nvfp4_cast, in: [f32, bf16], block: all, scales: all, strides: *strided, data: varied, shape: [37x70, 160x96]}

  - {op: dequantize, fmt: all, out: all, axis: all, data: codes, shape: whole}
  - {op: dequantize, fmt: [e4m3, e2m1], axis: all, order: all, scales: all, data: bits, shape: *shapes}
  - {op: dequantize, fmt: [e5m2, e2m1], out: [f32, bf16], axis: all, scales: all, strides: *strided, data: bits, shape: [37x70, 160x96]}
  - {op: nvfp4_dequantize, out: all, levels: all, convention: all, data: codes, shape: whole}
  - {op: nvfp4_dequantize, scales: all, data: bits, shape: *shapes}
  - {op: nvfp4_dequantize, scales: all, strides: *strided, data: bits, shape: [37x70, 160x96]}

  - op: swizzle
    order: all
    strides: [dense, padded, odd, offset-in, offset-out]
    shape: &scale_shapes [0x0, 0x4, 5x0, 1x1, 1x9, 127x3, 129x5, 256x32, 300x33, 640x70]
  - {op: unswizzle, order: all, strides: [dense, padded, odd, offset-in, offset-out], shape: *scale_shapes}
