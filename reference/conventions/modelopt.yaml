# NVIDIA ModelOpt 0.49.0 on a CPU. For MX, use rule=rceil.
mx:
  rceil: exp2(ceil(log2(a/M)))
mxfp4:
  ties: toward-zero
  zeros: negative-inputs
nvfp4:
  zeros: positive-inputs
  amax_over: all
  tensor_scale: G/2688
  scale: a/(6*S)
  min_scale: 0.001953125
  zero_scale: 1
  element: x/(s*S)
  decoded_scale: s*(G/2688)
fp8:
  inf: by-formula
  scale: T(a/M)
  zero_scale: 0
  element: T(x/s)
