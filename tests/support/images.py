import io

from PIL import Image


def build_image(file_format="PNG", size=(64, 64), mode="RGB", colour="red", **options):
    encoded = io.BytesIO()
    Image.new(mode, size, colour).save(encoded, file_format, **options)
    return encoded.getvalue()
