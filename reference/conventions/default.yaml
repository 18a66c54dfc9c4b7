# Every other convention starts from this one. docs/conventions.md explains each field.
ties: even
zeros: signed
subnormals: kept
nan: marks-block
inf: marks-block
amax: a
min_scale: 0
zero_scale: 0
mx:
  rceil: a/M
  int8_least: -127
nvfp4:
  amax_over: finite
  tensor_scale: 2688/G
  scale: a*(S*(1/6))
  element: x*(1/(s*(1/S)))
  decoded_scale: (s*G)*(1/2688)
fp8:
  ratio: finite(M/a, F)
  scale: 1/r
  pow2_scale: 1/floor2(r)
  zero_scale: 1
  element: x*r
  decoded_scale: s
  overflow: saturates
