from paint import write_masks
from PIL import Image
from skimage import data


def prepare(folder):
    Image.fromarray(data.astronaut()).save(folder / "photo.jpg")
    write_masks(folder)
