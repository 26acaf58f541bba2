"""Steer a cursor with your head: python examples/cursor.py [VIDEO] [--pointer]

Move or tilt your head to move the cursor, and lean in to click. It prints the cursor's place, from
0 to 1 across and down the screen. With --pointer it moves the real pointer, which needs PyAutoGUI.
"""

import argparse

import numpy as np

import eyespot
from eyespot.io.video import read_frames
from eyespot.tracking.following import follow

# Screens per face size moved, and per degree of tilt.
MOVE_GAIN, TILT_GAIN = 0.6, 0.01
STEADINESS = 0.6
# The button goes down at this nearness, and comes up again at half of it.
CLICK = 0.3


def steer(source, start, *, mirrored):
    """Yield the cursor's place and whether a click begins, for each frame with the face in it."""
    place, pressed = np.array([0.5, 0.5]), False
    for _, _, controls in follow(read_frames(source), start):
        if controls is None:
            continue
        across = MOVE_GAIN * controls.x + TILT_GAIN * controls.roll
        aim = 0.5 + np.array([-across if mirrored else across, MOVE_GAIN * controls.y])
        place = STEADINESS * place + (1 - STEADINESS) * aim.clip(0.01, 0.99)
        was_pressed, pressed = pressed, controls.nearness > (CLICK / 2 if pressed else CLICK)
        yield place, pressed and not was_pressed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="camera")
    parser.add_argument("--box", type=float, nargs=4, help="follow this box, and not a face")
    parser.add_argument("--pointer", action="store_true")
    options = parser.parse_args()
    start = options.box or eyespot.load("face").detect
    # A camera faces its user, so their right is the picture's left.
    for place, click in steer(options.source, start, mirrored=options.source.startswith("camera")):
        print(f"{place[0]:.3f} {place[1]:.3f}{' click' * click}", flush=True)
        if options.pointer:
            import pyautogui

            act = pyautogui.click if click else pyautogui.moveTo
            act(*(place * pyautogui.size()).round().astype(int).tolist(), _pause=False)


if __name__ == "__main__":
    main()
