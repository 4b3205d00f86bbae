"""Saves pictures and arrays in many ways, and prints what Pillow and NumPy read back from each."""

import json
import os
import sys

import numpy as np
from PIL import Image, ImageOps

os.chdir(sys.argv[1])
ORIENTATION = 0x0112

rows, columns = np.mgrid[:10, :14]
gradients = np.dstack([18 * columns, 25 * rows, 250 - 9 * (rows + columns)])
colour = Image.fromarray(gradients.astype(np.uint8))
pictures = {}


def save_picture(name, picture, **options):
    picture.save(name, quality=98, subsampling=0, **options)
    seen = ImageOps.exif_transpose(Image.open(name))
    if seen.mode == "I;16":
        seen = Image.fromarray(np.rint(np.array(seen) / 257).astype(np.uint8))
    pixels = np.array(seen.convert("RGBA"))[None, ..., :3]
    pictures[name] = {"dims": pixels.shape, "data": pixels.ravel().tolist()}


for mode in ["RGB", "RGBA", "L", "LA", "P", "1"]:
    save_picture(f"{mode}.png", colour.convert(mode))
save_picture("deep.png", Image.fromarray((rows * 6000 + columns * 700).astype(np.uint16)))
save_picture("png-inside.jpg", colour, format="PNG")
save_picture("trailing.png", colour)
with open("trailing.png", "ab") as file:
    file.write(b"left by an editor")
for mode in ["RGB", "L", "CMYK"]:
    save_picture(f"{mode}.jpg", colour.convert(mode))
save_picture("progressive.jpg", colour, progressive=True)
for orientation in range(2, 9):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[ORIENTATION] = orientation
    save_picture(f"turned{orientation}.jpg", colour, exif=exif)
save_picture("turned.png", colour, exif=exif)
Image.new("RGB", (30, 20), (20, 200, 90)).save("green.png")

counting = np.arange(24).reshape(2, 3, 4)
arrays = {
    "plain": ("float", counting.astype("<f4")),
    "fortran": ("float", np.asfortranarray(counting.astype("<f4"))),
    "big-endian": ("double", np.asfortranarray(counting.astype(">f8") / 7)),
    "doubles-for-floats": ("float", counting / 4),
    "half": ("float16", counting.astype("f2") / 3),
    "flags": ("bool", counting % 3 == 0),
    "bytes": ("int8", counting.astype("i1") - 9),
    "words": ("uint16", counting.astype(">u2") * 999),
    "long": ("int64", counting + 2**60),
    "empty": ("float", np.zeros((2, 0, 4), "f4")),
}
for name, (_, array) in arrays.items():
    with open(f"{name}.npy", "wb") as file:
        np.lib.format.write_array(file, array, version=(2, 0) if name == "half" else None)
np.save("text.npy", np.array(["a", "b"]))

types = {name: model_type for name, (model_type, _) in arrays.items()}
print(json.dumps({"pictures": pictures, "arrays": types}))
