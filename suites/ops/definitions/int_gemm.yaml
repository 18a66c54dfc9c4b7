name: int_gemm
summary: W8A8, an exact integer product times a scale for each row of a and of b; shape=MxNxK
keys:
  out: [bf16, f16, f32]
  scale: [outer, scalar, none] # with none, d is the int32 sum
  zero_point: [off, on] # of each row of a
  add: [none, bias]
sizes: K<=65536
inputs:
  a: {type: s8, shape: [M, K]}
  b: {type: s8, shape: [N, K]}
  a_scale if scale=outer: {type: f32, shape: [M, 1], range: [0.001, 0.1]}
  a_scale if scale=scalar: {type: f32, shape: [], range: [0.001, 0.1]}
  b_scale if scale=outer: {type: f32, shape: [N], range: [0.001, 0.1]}
  b_scale if scale=scalar: {type: f32, shape: [], range: [0.001, 0.1]}
  a_zero if zero_point=on: {type: int32, shape: [M, 1], range: [-128, 127]}
  bias if add=bias: {type: out, shape: [N]}
steps:
  total if zero_point=on: (a - a_zero) @ transpose(b)
  total: a @ transpose(b)
  v if scale=none: total
  v: maybe(total, f32) * b_scale * a_scale
outputs:
  d if scale=none: {type: int32, value: total}
  d if add=bias: {type: out, value: v + bias}
  d: {type: out, value: v}
