# The public names. Type checkers read this file, and so does the package itself.

from . import opencv as opencv
from ._native.threads import set_threads as set_threads
from .api import load as load
from .api import load_classifier as load_classifier
from .api import train as train
from .api import train_classifier as train_classifier
from .apps.count.count import count as count
from .apps.detect.blurring import blur as blur
from .apps.detect.blurring import blur_video as blur_video
from .apps.naming.photos import name_photos as name_photos
from .apps.naming.video import name_video as name_video
from .apps.search.index import SearchIndex as SearchIndex
from .apps.search.sheet import contact_sheet as contact_sheet
from .classifier import Classifier as Classifier
from .combined import combine as combine
from .detections import Detections as Detections
from .detector import Detector as Detector
from .errors import EyespotError as EyespotError
from .errors import EyespotWarning as EyespotWarning
from .errors import InputError as InputError
from .errors import LabelError as LabelError
from .errors import ModelError as ModelError
from .errors import OutputError as OutputError
from .errors import TrainingError as TrainingError
from .features.hog import hog_descriptor as hog_descriptor
from .features.hog import hog_descriptors as hog_descriptors
from .io.datasets import read_dataset as read_dataset
from .io.images import read_image as read_image
from .io.labels.coco_writer import write_coco as write_coco
from .io.sample import Sample as Sample
from .io.synthetic.flat_object import flat_object_samples as flat_object_samples
from .io.vec import read_vec as read_vec
from .io.video import read_frames as read_frames
from .io.video import read_video as read_video
from .methods.faces.landmarks import find_landmarks as find_landmarks
from .methods.segmenter.model import load_segmenter as load_segmenter
from .methods.segmenter.train import train_segmenter as train_segmenter
from .methods.weak.train import find_boxes as find_boxes
from .output.drawing import annotate as annotate
from .output.redaction import redact as redact
from .output.video import VideoWriter as VideoWriter
from .report.evaluate import evaluate as evaluate
from .report.figures import show as show
from .tracking.camshift import ColorTracker as ColorTracker

__version__: str
