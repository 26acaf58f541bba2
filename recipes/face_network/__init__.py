"""Train the built-in `face` network from nothing. It needs PyTorch and OpenCV.

From the project's root, with WIDER FACE's validation part in COCO form:

    python -m recipes.face_network.label VOC FDDB/train.json INRIA/train.json \\
        --yunet YUNET.onnx --exclude VOC_TEST.json --output faces.json
    python -m recipes.face_network.train WIDER/train.json faces.json BACKGROUNDS/train.json \\
        --checkpoint face.pt --minutes 120
    python -m recipes.face_network.export face.pt WIDER/train.json

With `--model FILE`, training goes on from a saved model. The built-in one had three stages:

1. 120 minutes without FDDB and INRIA.
2. 80 minutes from its export, with them and `--learning-rate 2.2e-3`.
3. 18 minutes with `--resume --learning-rate 7e-4`. Only this stage saw shaded, dim, halftone and
   sketched views.

That is about 155,000 steps. The export is the mean of the last two stages' checkpoints. Training
holds its pictures in memory, about 7 GB. The learning rate follows the clock, so a run cannot be
repeated bit for bit.
"""
