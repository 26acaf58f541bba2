"""Two unchanged programs on the plain OpenCV 5 wheel, which has no detectors.

In a fresh environment with eyespot:

    pip install "opencv-python-headless>=5" willow scikit-image
    python benchmarks/opencv5.py
"""

import io

import cv2
import willow.image
from PIL import Image
from skimage import data

import eyespot.opencv

print(f"OpenCV {cv2.__version__}; its own CascadeClassifier: {hasattr(cv2, 'CascadeClassifier')}")
eyespot.opencv.install()

file = io.BytesIO()
Image.fromarray(data.astronaut()).save(file, "PNG")
file.seek(0)
print("Willow:", [list(map(int, box)) for box in willow.image.Image.open(file).detect_faces()])

cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
grey = cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2GRAY)
print("By path:", cascade.detectMultiScale(grey, 1.1, 5, cv2.CASCADE_SCALE_IMAGE).tolist())
