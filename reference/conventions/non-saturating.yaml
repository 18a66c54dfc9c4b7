# OFP8's other mode, as in ml_dtypes and PyTorch 2.11's Tensor.to: for convert and static scales.
overflow: nan-or-inf
