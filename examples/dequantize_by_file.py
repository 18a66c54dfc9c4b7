"""Answers the MXFP8 dequantize cases of a golden file: dequantize_by_file.py GOLDEN RESULTS."""

import sys

import h5py
import numpy as np

codes = np.arange(256)
exponent, fraction = codes >> 3 & 15, (codes & 7) / 8
elements = np.where(exponent > 0, (1 + fraction) * 2.0 ** (exponent - 7), fraction * 2.0**-6)
elements = np.where(codes & 127 == 127, np.nan, np.where(codes & 128, -elements, elements))
scales = np.where(codes == 255, np.nan, 2.0 ** (codes - 127))

with h5py.File(sys.argv[1], "r") as golden, h5py.File(sys.argv[2], "w") as results:
    for name, case in golden.items():
        data, scale = case["input/data"][()], case["input/scale"][()]
        y = elements[data] * scales[scale].repeat(32, axis=1)[:, : data.shape[1]]
        with np.errstate(over="ignore"):
            results[f"{name}/output/y"] = y.astype(np.float32)
