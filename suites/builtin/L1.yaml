# Every pull request. Most of this level is generated: each operation gets every pair of its size
# classes, data patterns, strides and keys. These lists add what pairs do not reach, which is
# directed data under whole combinations of formats. golden/L1.digests holds the digests of both.
level: L1
sweeps:
  # Directed values, in every lane and with both signs, for each format, rule and axis.
  - op: cast
    in: all
    fmt: &mx [e4m3, e5m2, e2m3, e3m2, e2m1]
    rule: all
    axis: all
    data: &directed [zeros, midpoints, subnormals, specials, extremes]
    shape: whole
  - {op: cast, in: all, fmt: [e4m3fnuz, e5m2fnuz, int8], rule: all, axis: both, data: *directed, shape: whole}
  # This shape holds every scale boundary with both signs. L2 also puts each in every lane.
  - {op: cast, in: all, fmt: all, rule: all, axis: all, data: boundaries, shape: 608x256}
  - {op: cast, in: f32, fmt: all, rule: rceil, convention: all, data: boundaries, shape: 608x256}
  - {op: cast, in: all, fmt: all, rule: [floor, rceil], axis: both, data: scales, shape: whole}
  - op: cast
    in: all
    fmt: [e4m3, e5m2, e2m3, e2m1, e4m3fnuz]
    rule: rceil
    axis: [row, both]
    convention: [torchao, transformer-engine]
    data: [specials, extremes]
    shape: whole
  # Again where the pointers are unaligned, which is often another code path.
  - {op: cast, in: all, fmt: *mx, rule: rceil, axis: both, strides: odd, data: [midpoints, subnormals, specials, extremes], shape: whole}
  - {op: cast, fmt: [e4m3, e2m1], rule: [floor, rceil], axis: all, order: all, scales: all, data: varied, shape: [33x63, 160x288]}

  - op: nvfp4_cast
    in: all
    levels: all
    convention: all
    data: [zeros, midpoints, boundaries, scales, subnormals, specials, extremes]
    shape: whole
  - {op: nvfp4_cast, in: [f32, bf16], convention: all, data: rescaled, shape: whole}
  - {op: nvfp4_cast, in: all, block: 16x16, data: [midpoints, boundaries, specials], shape: whole}
  - {op: nvfp4_cast, in: all, amax: all, convention: all, data: [normal, varied], shape: 128x256}

  - {op: dequantize, fmt: all, out: all, axis: all, data: codes, shape: whole}
  - {op: nvfp4_dequantize, out: all, levels: all, convention: all, data: codes, shape: whole}
  - {op: fp8_cast, in: [f32, bf16], scale: all, pow2: all, data: *directed, shape: whole}
  - {op: fp8_cast, in: all, fmt: all, scale: all, pow2: all, data: [lone-nan, lone-inf], shape: 256x256}
  - {op: hadamard, in: all, out: all, data: all, shape: 64x128}

  # Frequencies of stochastic rounding need many draws.
  - {op: stochastic_cast, in: [f32, bf16], rule: [floor, rceil], variant: [all], shape: 1024x1024}
  - {op: stochastic_nvfp4_cast, in: [f32, bf16], amax: [computed, given], variant: [all], shape: 1024x1024}

  # Products in the usual formats: every pattern on a few tiles, and on few rows with a long K.
  - {op: gemm, a: bf16, out: bf16, data: all, shape: &both_paths [48x64x384, 12x16x4096]}
  - {op: gemm, a: [f32, f16], data: all, shape: *both_paths}
  - {op: gemm, a: e4m3, scale: [scalar, outer], data: all, shape: *both_paths}
  - {op: gemm, a: e4m3, scale: [vec128, block128], data: all, shape: [36x144x384, 12x16x4096]}
  - {op: gemm, a: [e4m3, e2m1], scale: mx, data: all, shape: *both_paths}
  - {op: gemm, a: [e5m2, e2m3, e3m2], scale: mx, data: all, shape: 13x80x384}
  - {op: gemm, scale: nvfp4, data: all, shape: *both_paths}
  - {op: gemm, scale: [mx, nvfp4], scales: blocked, out: bf16, data: all, shape: 128x128x256}
  - {op: gemm, a: *mx, b: *mx, scale: mx, data: [exact, range], shape: [32x48x160, 16x48x160]}
  - {op: gemm, a: bf16, out: *mx, rule: all, data: [exact, normal, specials, extremes], shape: 24x72x96}
  - {op: gemm, a: [e4m3, e2m1], scale: mx, variant: [all], data: [exact, range, specials], shape: &each_way [12x136x416, 40x136x161]}
  - {op: gemm, scale: nvfp4, variant: [all], data: [exact, range, specials], shape: *each_way}
  - {op: grouped_gemm, scale: [none, block128, mx, nvfp4], out: bf16, groups: 3, data: all, shape: 48x40x160}
  - {op: proj_rope, in: all, w: all, round: all, tables: random, data: [exact, cancel, normal, specials], shape: 128x384x128}

  # The growth of the error with K, which reports draw.
  - {op: gemm, a: bf16, data: [normal, positive], shape: &depths [64x64x64, 64x64x256, 64x64x1024, 64x64x4096, 64x64x16384]}
  - {op: gemm, a: e4m3, scale: scalar, fast: all, data: [normal, positive], shape: *depths}
  - {op: gemm, scale: mx, data: [normal, positive], shape: *depths}
