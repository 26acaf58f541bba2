"""Make the built-in `skin` model: python recipes/skin.py DATA"""

import sys
from pathlib import Path

import eyespot

train = Path(sys.argv[1]) / "skin" / "train"
# Counting a missed pixel double gave the best F1 in cross-validation on these pictures.
model = eyespot.train_segmenter(train / "images", train / "masks", miss_cost=2)
model.save(Path(eyespot.__file__).parent / "models" / "skin.safetensors")
