# FlashInfer 0.7.8's casts, as they would be with exact reciprocals. For MX, use rule=rceil.
mx:
  rceil: a*(1/M)
nvfp4:
  scale: S*(a*(1/6))
