from skimage import data
from support.paint import write_blob_video

from eyespot.output.video import VideoWriter


def prepare(folder):
    write_blob_video(folder / "ball.mp4")
    with VideoWriter(folder / "clip.mp4") as writer:
        for left in range(80, 120, 4):
            writer.write(data.astronaut()[:256, left : left + 256])
