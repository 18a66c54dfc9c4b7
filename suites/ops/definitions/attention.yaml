name: attention
summary: forward attention of packed sequences; shape=MxNxK is queries, keys and head size
keys:
  in: [bf16, f16, e4m3]
  mask: [none, causal, causal_top_left]
  window: [0, 5, 130] # keeps the keys that are nearer than this to the diagonal; 0 keeps all
  gain: [1.0, 0.7] # the scale is this over the root of the head size
  softcap: [0.0, 30.0]
  sinks: [off, on]
  lse: [off, natural, base2]
  heads: [adjacent, interleaved] # the query heads that share a key head
  cache: [dense, paged]
  page: [16, 3]
  rounding: [online, any] # of 16-bit weights: under the running maximum, or at any scale
sweep:
  sequences: [1, 3]
  kv_heads: [1, 2]
  sharing: [1, 3]
sizes: K<=512
inputs:
  q: {type: in, shape: [M, kv_heads * sharing, K]}
  k if cache=paged: {type: in, shape: [N // page + sequences + 1, page, kv_heads, K]}
  k: {type: in, shape: [N, kv_heads, K]}
  v if cache=paged: {type: in, shape: [N // page + sequences + 1, page, kv_heads, K]}
  v: {type: in, shape: [N, kv_heads, K]}
  q_start: {type: int32, shape: [sequences + 1]}
  k_start: {type: int32, shape: [sequences + 1]}
  page_table if cache=paged: {type: int32, shape: [sequences, (N + page - 1) // page]}
  q_descale if in=e4m3: {type: f32, shape: [sequences, kv_heads], range: [0.04, 0.09]}
  k_descale if in=e4m3: {type: f32, shape: [sequences, kv_heads], range: [0.04, 0.09]}
  v_descale if in=e4m3: {type: f32, shape: [sequences, kv_heads], range: [0.04, 0.09]}
  sink if sinks=on: {type: f32, shape: [kv_heads * sharing]}
steps:
  H: kv_heads * sharing
  kv_head if heads=adjacent: arange(H) // sharing
  kv_head: arange(H) % kv_heads
  query: reshape(arange(M), M, 1)
  key: arange(N)
  q_edges: reshape(q_start, 1, sequences + 1)
  k_edges: reshape(k_start, 1, sequences + 1)
  sequence: sum(slice(q_edges, 1, 1, sequences) <= query, 1)
  first_key: gather(k_edges, sequence, 1)
  end_key: gather(k_edges, sequence + 1, 1)
  diagonal if mask=causal_top_left: query - gather(q_edges, sequence, 1) + first_key
  diagonal: query - gather(q_edges, sequence + 1, 1) + end_key
  own: (first_key <= key) & (key < end_key)
  near if window=0: own
  near: own & (abs(key - diagonal) < window)
  seen if mask=none: near
  seen: near & (key <= diagonal)
  owner if cache=paged: sum(slice(k_edges, 1, 1, sequences) <= reshape(key, N, 1), 1)
  place if cache=paged: reshape(key, N, 1) - gather(k_edges, owner, 1)
  pages if cache=paged: reshape(page_table, 1, size(page_table))
  slot if cache=paged: gather(pages, owner * size(page_table, 1) + place // page, 1) * page + place % page
  keys if cache=paged: gather(reshape(k, size(k, 0, 1), kv_heads, K), reshape(slot, N, 1, 1), 0)
  keys: k
  values if cache=paged: gather(reshape(v, size(v, 0, 1), kv_heads, K), reshape(slot, N, 1, 1), 0)
  values: v
  scores: permute(q, 1, 0, 2) @ permute(gather(keys, reshape(kv_head, H, 1), 1), 1, 2, 0)
  descale if in=e4m3: gather(gather(q_descale * k_descale, sequence, 0), kv_head, 1)
  scaled if in=e4m3: scores * gain * rsqrt(K) * reshape(transpose(descale), H, M, 1)
  scaled: scores * gain * rsqrt(K)
  capped if softcap=0: scaled
  capped: tanh(scaled / softcap) * softcap
  masked: where(seen, capped, -inf)
  logits if sinks=on: concat(masked, expand(reshape(sink, H, 1, 1), H, M, 1), 2)
  logits: masked
  top if in=e4m3: 256
  top if rounding=any: 0
  top: 1
  w: weights(logits, in, top)
  total: sum(w, 2)
  mixed: slice(w, 2, 0, N) @ permute(gather(values, reshape(kv_head, H, 1), 1), 1, 0, 2)
  y: permute(where(amax(seen, 1), mixed / total, 0), 1, 0, 2)
  log_sum: transpose(reshape(logsumexp(logits, 2) + log(total / _centre(total)), H, M))
outputs:
  o if in=e4m3: {type: bf16, value: "y * reshape(gather(gather(v_descale, sequence, 0), kv_head, 1), M, H, 1)"}
  o: {type: in, value: y}
  log_sum_exp if lse=natural: {type: f32, value: log_sum}
  log_sum_exp if lse=base2: {type: f32, value: log_sum * 1.4426950408889634}
