inf: by-formula
mx:
  nan: stays-in-element
  rceil: a*(1/M)
nvfp4:
  amax_over: not-nan
# It gives a block with Inf the scale 1, which hides the Inf, so that is not followed.
fp8:
  inf: marks-block
fp8_blocks:
  ratio: finite(M/a, L)
