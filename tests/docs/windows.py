from PIL import Image
from support.walkers import scenes, write_classes, write_dataset


def prepare(folder):
    Image.fromarray(scenes([100])[0].image).save(folder / "photo.jpg")
    write_dataset(folder / "toadstools", range(10))
    write_classes(folder / "kinds", range(8))
