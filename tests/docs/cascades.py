import numpy as np
from PIL import Image
from skimage import data
from support.cascade_cases import badge, texture, vec_bytes
from support.walkers import write_dataset


def prepare(folder):
    Image.fromarray(data.astronaut()[:256, 100:356]).save(folder / "photo.jpg")
    write_dataset(folder / "toadstools", range(10))
    badge().save(folder / "logo.png")
    (folder / "backgrounds").mkdir()
    for seed in range(8):
        Image.fromarray(texture(200, 150, seed)).save(folder / "backgrounds" / f"{seed}.png")
    (folder / "bg.txt").write_text("".join(f"backgrounds/{seed}.png\n" for seed in range(8)))
    crops = [Image.fromarray(texture(24, 24, seed)) for seed in range(30)]
    for crop in crops:
        crop.paste(badge(24), mask=badge(24))
    (folder / "crops.vec").write_bytes(vec_bytes([np.asarray(crop) for crop in crops]))
