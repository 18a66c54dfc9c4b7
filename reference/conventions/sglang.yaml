# SGLang 1.0.1's Triton kernel for groups, as it would be with exact division.
fp8:
  nan: stays-in-element
  inf: by-formula
  amax: max(a, 1e-10)
  scale: a/M
  pow2_scale: ceil2(a/M)
  zero_scale: 0
  element: x*(1/s)
