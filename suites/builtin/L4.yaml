# Release and bring-up: every value.
level: L4
sweeps:
  - {op: cast, in: [bf16, f16], fmt: all, rule: all, axis: all, data: pairs, shape: whole}
  - op: cast
    in: [bf16, f16]
    fmt: &mx [e4m3, e5m2, e2m3, e3m2, e2m1]
    rule: all
    axis: col
    order: row-major
    data: pairs
    shape: whole
  - {op: cast, in: [bf16, f16], fmt: *mx, rule: rceil, axis: [row, both], convention: transformer-engine, data: pairs, shape: whole}
  - {op: nvfp4_cast, in: [bf16, f16], levels: 1, convention: all, data: pairs, shape: whole}

  - {op: cast, in: f32, fmt: *mx, rule: all, axis: all, data: [elements, maxima], shape: whole}
  - {op: cast, in: f32, fmt: [e4m3fnuz, e5m2fnuz, int8], rule: all, data: [elements, maxima], shape: whole}
  - {op: nvfp4_cast, in: f32, levels: 1, convention: [default, torchao, torchao-cpu], data: [elements, maxima], shape: whole}

  - {op: convert, in: f32, out: [bf16, f16, e4m3, e5m2, e2m3, e3m2, e2m1], shape: whole}
  - {op: convert, in: f16, out: [f32, e4m3, e5m2], shape: whole}
  - {op: convert, in: [e4m3, e5m2, e2m3, e3m2, e2m1], out: [f16, f32], shape: whole}
  - {op: convert, in: [f32, bf16], out: e8m0, rule: all, shape: whole}
  - {op: convert, in: e8m0, out: bf16, shape: whole}
