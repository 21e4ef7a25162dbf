"""A small picture for tests."""

import io

import PIL.Image


def png(colour="red"):
    file = io.BytesIO()
    PIL.Image.new("RGB", (8, 8), colour).save(file, "PNG")
    return file.getvalue()


PNG = png()
