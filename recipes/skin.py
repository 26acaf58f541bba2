"""Make the built-in `skin` model, from the project's root: python -m recipes.skin"""

from pathlib import Path

import eyespot
from benchmarks.common import DATA

train = DATA / "skin" / "train"
# Counting a missed pixel double gave the best F1 in cross-validation on these pictures.
model = eyespot.train_segmenter(train / "images", train / "masks", miss_cost=2)
model.save(Path(eyespot.__file__).parent / "models" / "skin.safetensors")
