# DeepGEMM's casts in PyTorch, on a CPU. For MXFP4, use rule=rceil.
mx:
  amax: max(a, 1e-4)
mxfp4:
  ties: toward-zero
  zeros: positive
fp8:
  inf: by-formula
  amax: max(a, 1e-4)
  scale: a/M
  pow2_scale: ceil2(a/M)
  zero_scale: 0
  element: x*(1/s)
