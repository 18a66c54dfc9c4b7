# vLLM 0.22.1. Its FP8 kernels for a tensor or a row have a floor on the scale, and those for groups
# one on amax. NVFP4 is its emulation in PyTorch.
nvfp4:
  scale: S*(a*(1/6))
fp8:
  nan: stays-in-element
  inf: by-formula
  scale: a/M
  min_scale: 1/(M*512)
  zero_scale: 0
  element: x/s
fp8_blocks:
  amax: max(a, 1e-10)
  min_scale: 0
  pow2_scale: ceil2(max(a/M, 1e-10))
  element: x*(1/s)
