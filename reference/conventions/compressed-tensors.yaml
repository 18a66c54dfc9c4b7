# compressed-tensors 0.21.0. For MX, use rule=floor: it rounds amax first, to one fraction bit.
zeros: positive-inputs
mx:
  amax: bits(a, 1)
nvfp4:
  tensor_scale: (1/G)*2688
  scale: S*T(a/6)
  zero_scale: 0.125
  element: x/(s/S)
  decoded_scale: s/((1/G)*2688)
fp8:
  inf: by-formula
  scale: T(a/M)
  zero_scale: E
  element: T(x/s)
