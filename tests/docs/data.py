from support.label_files import cone_scene, write_cones
from support.things import texture, write


def prepare(folder):
    write_cones(folder / "cones")
    write(folder / "photo.jpg", cone_scene(99)[0])
    write(folder / "floor.jpg", texture(0))
