from support.serving import write_with_and_without


def prepare(folder):
    write_with_and_without(folder, 12)
