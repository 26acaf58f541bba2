from support.label_files import cone_scene, write_cones
from support.things import write

import eyespot


def prepare(folder):
    cones = eyespot.read_dataset(write_cones(folder / "cones"), split="train")
    eyespot.train(cones, effort=0.2).save(folder / "cones.safetensors")
    eyespot.train(cones[:4], effort=0.05).save(folder / "old.safetensors")
    write(folder / "photo.jpg", cone_scene(99)[0])
