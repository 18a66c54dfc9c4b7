name: softcap
summary: logits that are capped by tanh, after a bias
keys:
  in: [bf16, f16, f32]
  cap: [30.0, 50.0]
inputs:
  x: {type: in, shape: [M, N]}
  bias: {type: f32, shape: [N]}
steps:
  logits: x + bias
outputs:
  y: {type: in, value: cap * tanh(logits / cap)}
