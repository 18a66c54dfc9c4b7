name: rms_norm
summary: RMSNorm of each row, after an optional residual, ending in a wide type or a cast
keys:
  in: [bf16, f16, f32]
  weight: [in, f32]
  eps: [1e-6, 1e-5]
  residual: [none, rounded, unrounded] # the sum that is normalized
  zero_centred: [off, on]
  rounding: [none, normalized, weighted] # the product that is rounded to the input's type
  before_cast: [none, in]
  with_amax: [off, on]
  domain: [ordinary, full]
inputs:
  x: {type: in, shape: [M, N]}
  res if residual=rounded|unrounded: {type: in, shape: [M, N]}
  w if weight=f32: {type: f32, shape: [N]}
  w: {type: in, shape: [N]}
  scale if out_scale=none: {type: f32, shape: [], range: [0.002, 0.03]}
steps:
  h if residual=rounded: round(x + res, in)
  h if residual=unrounded: x + res
  h: x
  gain if zero_centred=on: 1 + w
  gain: w
  r: rsqrt(mean(h * h, -1) + eps)
  v if rounding=normalized: round(h * r, in) * gain
  v if rounding=weighted: round(h * gain, in) * r
  v: h * r * gain
  z if before_cast=in: round(v, in)
  z: v
outputs:
  y if out_scale=none: {type: cast, value: z / scale}
  y: {type: cast, value: z}
  res_out if residual=rounded|unrounded: {type: in, value: x + res, replaces: res}
  y_amax if with_amax=on: {type: f32, value: amax(abs(z))}
