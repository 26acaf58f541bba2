from PIL import Image

from eyespot import Sample
from eyespot.io.labels.coco_writer import write_coco
from eyespot.io.synthetic.scenes import make_scene
from eyespot.parts.puppets import make_puppets


def write(folder, samples, **options):
    folder.mkdir()
    for number, sample in enumerate(samples):
        Image.fromarray(sample.image).save(folder / f"{number}.png")
    saved = [Sample(folder / f"{n}.png", sample.labels) for n, sample in enumerate(samples)]
    write_coco(folder / "labels.json", saved, **options)


def prepare(folder):
    write(folder / "toadstools", [make_scene(seed, size=(200, 160)) for seed in range(6)])
    Image.fromarray(make_scene(99).image).save(folder / "lawn.jpg")
    dancers = make_puppets(8)
    write(folder / "dancers", dancers, keypoint_names=dancers.keypoint_names)
    Image.fromarray(make_puppets(1, seed=1)[0].image).save(folder / "dancer.jpg")
