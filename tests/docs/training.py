from support.label_files import cone_scene, write_cones
from support.things import write


def prepare(folder):
    write_cones(folder / "cones")
    write(folder / "photo.jpg", cone_scene(99)[0])
