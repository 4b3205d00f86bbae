"""Makes a wide photo and a camera's film from the portrait, with the face in other places."""

import sys

from PIL import Image, ImageOps

portrait, folder = Image.open(sys.argv[1]), sys.argv[2]
top = portrait.crop((0, 0, 512, 300))
ImageOps.mirror(top).save(f"{folder}/wide.jpg")
with open(f"{folder}/film.mjpeg", "wb") as film:
    for frame in [top] * 9 + [ImageOps.mirror(top)] * 9:
        frame.save(film, "JPEG")
