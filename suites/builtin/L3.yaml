# Nightly. Each operation's launch modes, grid limits and sizes around 2^31 are generated, and the
# level ends with a hunt. These lists add production shapes and formats.
level: L3
sweeps:
  # Past 2^32 elements.
  - {op: cast, fmt: e2m1, axis: both, data: varied, shape: 131200x32768}

  # A race shows by chance, so the usual formats also run under load with many waves of thread blocks.
  - {op: cast, fmt: [e4m3, e2m1], axis: [row, both], scales: blocked, launch: loaded, data: varied, shape: &many_tiles 8192x7168}
  - {op: nvfp4_cast, block: all, scales: blocked, launch: loaded, data: varied, shape: *many_tiles}
  - {op: fp8_cast, scale: [scalar, outer, block128], launch: loaded, data: varied, shape: *many_tiles}
  - {op: gemm, scale: [mx, nvfp4], scales: blocked, out: bf16, launch: loaded, data: exact, shape: [16x28672x1024, 2048x4096x512]}
  - {op: gemm, scale: [mx, nvfp4], scales: blocked, out: bf16, launch: &launches [delayed, chained, graph, loaded], data: varied, shape: [16x4096x1024, 256x512x1024]}

  # Every algorithm.
  - op: gemm
    a: bf16
    out: [f32, bf16]
    variant: all
    data: [exact, normal]
    shape: &tunable [128x128x4096, 16x256x16384, 65x112x100, 130x129x1001, 512x512x1024]
  - {op: gemm, a: bf16, b: e2m1, scale: [mx, nvfp4], variant: [all], launch: *launches, data: varied, shape: [16x4096x1024, 256x512x1024]}
  - {op: gemm, a: f16, out: [f32, f16], variant: all, data: [exact, normal], shape: *tunable}
  - {op: gemm, a: e4m3, scale: [scalar, outer], fast: all, out: [f32, bf16], variant: all, data: [exact, normal], shape: &tunable_fp8 [16x256x16384, 512x512x1024]}
  - {op: gemm, a: e4m3, scale: [vec128, block128], out: [f32, bf16], variant: all, data: [exact, normal], shape: *tunable_fp8}

  - {op: proj_rope, in: bf16, w: out_in, data: outliers, shape: &production 4096x24576x1536}
  - {op: proj_rope, in: mxfp8, w: in_out, tables: random, data: exact, shape: *production}
  - {op: proj_rope, in: all, w: all, launch: *launches, tables: random, data: cancel, shape: 600x2496x320}
