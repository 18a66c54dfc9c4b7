# torchao 0.18.0 on a CPU.
base: torchao
nvfp4:
  tensor_scale: G/2688
  scale: (a/6)/S
  decoded_scale: (G/2688)*s
fp8:
  scale: T(a/M)
