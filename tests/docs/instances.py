from support.things import PARTS, part, pasted, pose, texture, with_part, write


def prepare(folder):
    for seed, name in enumerate(("atlas", "novel")):
        write(folder / "covers" / f"{name}.jpg", texture(seed))
    write(folder / "sprites" / "hero.png", texture(3)[40:59, 40:63])
    write(folder / "screen.png", texture(3))
    write(folder / "diary.jpg", texture(2))
    write(
        folder / "desk.jpg",
        pasted(texture(9, 480, 360), texture(0), pose(texture(0), 240, 180, 30)),
    )
    for name in PARTS:
        write(folder / "parts" / f"{name}.png", part(name, stroke=2))
    write(
        folder / "belt.png", with_part(texture(9, 480, 360)[..., 1] // 3, "bracket", 240, 180, 30)
    )
