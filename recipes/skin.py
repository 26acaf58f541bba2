"""Make the built-in `skin` model, from the project's root: python -m recipes.skin"""

import eyespot
from eyespot.models import built_in
from recipes.data import DATA


def train(folder=DATA / "skin" / "train"):
    # Counting a missed pixel double gave the best F1 in cross-validation on these pictures.
    return eyespot.train_segmenter(folder / "images", folder / "masks", miss_cost=2)


if __name__ == "__main__":
    train().save(built_in("skin"))
