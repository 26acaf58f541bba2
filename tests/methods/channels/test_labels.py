import numpy as np

from eyespot import Detections, Sample
from eyespot.features.channels import Channels
from eyespot.methods.channels.box_examples import judged
from eyespot.scanning.box_grid import BoxGrid
from eyespot.training.training_set import build_training_set
from eyespot.training.windows import choose_suppression


def test_with_incomplete_labels_only_boxes_on_an_object_are_judged():
    blank, features = np.zeros((200, 300, 3), np.uint8), Channels()
    labelled = Sample(blank, Detections([50, 50, 90, 130]))
    picture = build_training_set([labelled], [Sample(blank)], mine_labelled=False)[0]
    exact, legs, loose = [50, 50, 90, 130], [50, 110, 90, 130], [30, 10, 110, 170]
    boxes = np.array([exact, legs, loose, [200, 50, 240, 130], [80, 50, 120, 130]], float)
    source = features.source(picture.planes(features))
    box_examples = judged(source, picture, BoxGrid(4, 4, 1), boxes, np.random.default_rng(0))
    assert box_examples.overlap.tolist() == [1, 0.25, 0.25]


def test_a_rider_on_a_horse_does_not_loosen_suppression_within_a_class():
    labels = Detections([[20, 20, 200, 180], [80, 30, 120, 120]], 1, [0, 1], ["horse", "rider"])
    data = build_training_set([Sample(np.zeros((200, 300), np.uint8), labels)], [])
    assert choose_suppression(data).inside == 1
    assert choose_suppression(data, across_classes=False).inside < 0.9
