"""Resizes a picture with Pillow: raw RGBA from a file, planes of float32 to a file."""

import json
import sys

import numpy as np
from PIL import Image

for job in json.loads(sys.argv[1]):
    pixels = np.fromfile(job["source"], np.uint8).reshape(job["height"], job["width"], 4)
    # In floating point, so that Pillow does not round between its two passes.
    planes = [Image.fromarray(pixels[..., channel].astype(np.float32)) for channel in range(3)]
    resized = [plane.resize(job["size"], Image.Resampling.BILINEAR, job["box"]) for plane in planes]
    np.stack(resized).tofile(job["target"])
