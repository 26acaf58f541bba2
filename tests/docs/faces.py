from PIL import Image
from skimage import data

from benchmarks.cast import made_up_cast, write_cast


def prepare(folder):
    Image.fromarray(data.astronaut()).save(folder / "photo.jpg")
    write_cast(cast := made_up_cast(), folder / "people")
    write_cast(dict(zip(("yes", "no"), cast.values(), strict=False)), folder / "glasses")
