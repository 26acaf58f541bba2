from PIL import Image
from skimage import data

import eyespot


def prepare(folder):
    photo = data.astronaut()
    Image.fromarray(photo).save(folder / "photo.jpg")
    with eyespot.VideoWriter(folder / "clip.mp4") as writer:
        for left in range(0, 40, 4):
            writer.write(photo[:256, 80 + left : 336 + left])
