name: int_cast
summary: cast to ordinary integers, with an fp32 scale and maybe a zero point for each row or group
keys:
  in: [bf16, f16, f32]
  fmt: [s8, u8, s4, u4]
  per: [row, group]
  group: [128, 32]
  zero_point: [off, on] # without one, an unsigned format has its zero in the middle
  least_scale: [1e-10]
sizes: N%group if per=group
inputs:
  x: {type: in, shape: [M, N]}
steps:
  count if per=group: N // group
  count: 1
  v: reshape(x, M, count, N // count)
  middle: (lowest(fmt) + largest(fmt) + 1) // 2
  low: min(amin(v, -1), 0)
  s if zero_point=on: max((max(amax(v, -1), 0) - low) / (largest(fmt) - lowest(fmt)), least_scale)
  s: max(amax(abs(v), -1) / (largest(fmt) - middle), least_scale)
  z if zero_point=on: round(lowest(fmt) - low / s, fmt)
  z: middle
outputs:
  data: {type: fmt, value: "reshape(rint(v / s) + z, M, N)"}
  scale: {type: f32, value: "reshape(s, M, count)"}
  zero if zero_point=on: {type: int32, value: "reshape(z, M, count)"}
