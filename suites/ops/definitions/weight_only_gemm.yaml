name: weight_only_gemm
summary: a (MxK) times integer weights (NxK) with group scales and zero points; shape=MxNxK
keys:
  in: [bf16, f16]
  fmt: [u4, s4, u8, s8]
  group: [128, 32, 64]
  zero_point: [off, on, offset] # an offset is added after the scale, as PyTorch does
  rounding: [none, weights] # each weight, to the input's type
inputs:
  a: {type: in, shape: [M, K]}
  b: {type: fmt, shape: [N, K]}
  b_scale: {type: in, shape: [N, (K + group - 1) // group], range: [-0.1, 0.1]}
  b_zero if zero_point=on: {type: fmt, shape: [N, (K + group - 1) // group]}
  b_zero if zero_point=offset: {type: in, shape: [N, (K + group - 1) // group]}
steps:
  s: repeat(b_scale, group, K)
  middle: (lowest(fmt) + largest(fmt) + 1) // 2
  v if zero_point=on: (b - repeat(b_zero, group, K)) * s
  v if zero_point=offset: (b - middle) * s + repeat(b_zero, group, K)
  v: (b - middle) * s
  w if rounding=weights: round(v, in)
  w: v
outputs:
  d: {type: in, value: a @ transpose(w)}
