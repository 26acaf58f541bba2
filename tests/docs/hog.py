from PIL import Image
from support.walkers import scenes, write_dataset


def prepare(folder):
    Image.fromarray(scenes([100])[0].image).resize((320, 240)).save(folder / "photo.jpg")
    write_dataset(folder / "toadstools", range(10))
