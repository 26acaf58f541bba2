from support.things import stripes, texture, write, write_stripes


def prepare(folder):
    write_stripes(folder / "scenes", {"coast": 0, "forest": 90})
    write(folder / "view.jpg", stripes(1, 90))
    for seed in range(4):
        write(folder / "photos" / f"{seed}.jpg", texture(seed))
    write(folder / "query.jpg", texture(2))
