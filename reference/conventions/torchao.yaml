# torchao on CUDA, where PyTorch divides by a constant through its reciprocal.
mx:
  rceil: a*(1/M)
nvfp4:
  inf: by-formula
  amax_over: all
  tensor_scale: G*(1/2688)
  scale: (a*(1/6))/S
  min_scale: 0.015625
  element: x*((1/S)/s)
  decoded_scale: (G*(1/2688))*s
fp8:
  inf: by-formula
  scale: T(a*(1/M))
  zero_scale: 0
  element: x/s
