"""The page of `eyespot teach` in a browser tab, and a server for it that does not really train."""

import threading
from contextlib import contextmanager

import pytest

import eyespot
from eyespot.apps.teach.active_learner import ActiveLearner
from eyespot.apps.teach.address import listen
from eyespot.apps.teach.model import TaughtModel, train
from eyespot.apps.teach.model_file import ModelFile
from eyespot.apps.teach.rounds import train_round
from eyespot.apps.teach.server import Server
from eyespot.apps.teach.sources import open_store
from support.spots import Spots

expect = pytest.importorskip("playwright.sync_api").expect
SIZE = (400, 300)
LOOK = 450
"""Milliseconds after which the page believes that a picture has been seen."""


def learning_spots(job):
    """Does the loop's jobs, except that every training gives `Spots`."""
    return TaughtModel.of(Spots(), job.args[1]) if job.func in (train, train_round) else job()


@contextmanager
def serving_here(source, given=None, run=learning_spots):
    """The learner and the address of a server in this process."""
    store, stop = open_store(source, usual_classes=Spots.class_names), threading.Event()
    learner = ActiveLearner(store, given, run)
    listener, address = listen(store.file.path, 0)
    server = Server(learner, ModelFile(store), address, stop.set)
    serving = threading.Thread(target=server.run, args=[[listener]])
    threading.Thread(target=learner.keep_going, args=[stop], daemon=True).start()
    serving.start()
    try:
        yield learner, address.url
    finally:
        server.should_exit = True
        serving.join()
        listener.close()


class Tab:
    """Places are in the pixels of a picture of `SIZE`."""

    def __init__(self, page, address):
        self.page, self.errors, self.requests = page, [], []
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(address)
        self.expect("#picture img").to_be_visible()

    @property
    def name(self):
        return self.page.inner_text("#name")

    def expect(self, selector):
        return expect(self.page.locator(selector))

    def on_screen(self, x, y):
        frame = self.page.locator("#picture").bounding_box()
        across, down = frame["width"] / SIZE[0], frame["height"] / SIZE[1]
        return frame["x"] + float(x) * across, frame["y"] + float(y) * down

    def point(self, x, y):
        self.page.mouse.move(*self.on_screen(x, y))

    def click(self, x, y):
        self.page.mouse.click(*self.on_screen(x, y))

    def drag(self, left, top, right, bottom):
        self.point(left, top)
        self.page.mouse.down()
        self.point(right, bottom)
        self.page.mouse.up()

    def press(self, key):
        self.page.keyboard.press(key)

    def look(self):
        self.page.wait_for_timeout(LOOK)

    def move_on(self, key):
        before = self.name
        self.look()
        self.press(key)
        self.expect("#name").not_to_have_text(before)

    def saved(self, source):
        self.expect("#saved").to_have_text("Saved")
        return {sample.path.name: sample for sample in eyespot.read_dataset(source)}
