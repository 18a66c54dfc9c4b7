name: gemm_epilogue
summary: d (MxN) = act(alpha * a (MxK) times b (NxK) transposed + beta * c + bias); shape=MxNxK
keys:
  in: [bf16, f16, f32, e4m3]
  out: [bf16, f16, f32] # also of c and the bias
  add: [bias, c, both, none]
  act: [none, relu, gelu_tanh, gelu]
  alpha: [1.0, 0.3]
  beta: [1.0, -0.7]
inputs:
  a: {type: in, shape: [M, K]}
  b: {type: in, shape: [N, K]}
  c if add=c|both: {type: out, shape: [M, N]}
  bias if add=bias|both: {type: out, shape: [N]}
steps:
  product: alpha * (a @ transpose(b))
  with_c if add=c|both: product + beta * c
  with_c: product
  v if add=bias|both: with_c + bias
  v: with_c
outputs:
  d if act=none: {type: out, value: v}
  d: {type: out, value: act(v)}
