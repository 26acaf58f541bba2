from benchmarks.cast import made_up_cast, write_film, write_photos


def prepare(folder):
    write_film(folder, made_up_cast(), shots=3)
    write_photos(folder, made_up_cast(), count=6)
