# torchao 0.18.0's to_mx on a CPU, at L1 with seed 0, under cast:in=f32,rule=rceil.
failures:
  - case: [cast:data=midpoints, cast:data=subnormals, cast:data=scales]
    cause: [multiplier wrong at scale byte 0, subnormal inputs are flushed]
    reason: The smallest scale divides by the wrong power of two.
  - case: [cast:data=boundaries, cast:data=extremes, cast:data=varied]
    cause: [just above a boundary, multiplier wrong at scale byte 0, subnormal inputs are flushed]
    reason: rceil takes the ceiling of an fp32 log2.
  - case: [cast:data=specials, cast:data=lone-inf]
    cause: [Inf gets a finite scale, matches convention=transformer-engine]
    reason: torchao does not mark a block with Inf as NaN.
