# What `mxcheck probe` asks. It fits a unit at the first shape, and confirms it at the second.
sweeps:
  - {op: mma, in: all, shape: &shapes [256x128, 512x256], data: all}
  - {op: mma, in: [e4m3, e5m2, e2m3, e3m2, e2m1], scale: mx, shape: *shapes, data: all}
  - {op: mma, in: e2m1, scale: nvfp4, shape: *shapes, data: all}
