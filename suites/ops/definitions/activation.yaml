name: activation
summary: SiLU or GELU, alone or as a gate on x (Mx2N), ending in a wide type or a cast
keys:
  in: [bf16, f16, f32]
  act: [silu, gelu, gelu_tanh, quick_gelu]
  gate: [halves, interleaved, none]
  limit: [inf, 7.0] # caps the gate from above, and clamps the other factor
  shift: [0.0, 1.0] # is added to the other factor
  rounding: [none, activated]
  before_cast: [none, in]
  domain: [ordinary, full]
inputs:
  x if gate=none: {type: in, shape: [M, N]}
  x: {type: in, shape: [M, 2 * N]}
  scale if out_scale=none: {type: f32, shape: [], range: [0.002, 0.03]}
steps:
  g if gate=halves: slice(x, 1, 0, N)
  g if gate=interleaved: slice(x, 1, 0, 2 * N, 2)
  g: x
  u if gate=halves: slice(x, 1, N, 2 * N)
  u if gate=interleaved: slice(x, 1, 1, 2 * N, 2)
  a if rounding=activated: round(act(min(g, limit)), in)
  a: act(min(g, limit))
  v if gate=none: a
  v: a * (clamp(u, -limit, limit) + shift)
  z if before_cast=in: round(v, in)
  z: v
outputs:
  y if out_scale=none: {type: cast, value: z / scale}
  y: {type: cast, value: z}
