from PIL import Image
from skimage import data
from support.paint import write_masks


def prepare(folder):
    Image.fromarray(data.astronaut()).save(folder / "photo.jpg")
    write_masks(folder)
