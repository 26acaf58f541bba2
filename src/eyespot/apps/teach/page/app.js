// Joins the parts: what each button and key does, and keeping the page in step with the server.

import { drawBars } from "./bars.js";
import { editClass, watchNewClasses } from "./classes.js";
import { $, counted, overlap, sleep } from "./common.js";
import { watchKeys } from "./keys.js";
import { ask, block, complain, guarded, notice } from "./messages.js";
import { Overview } from "./overview.js";
import { drawClasses, drawStatus, fileName } from "./panel.js";
import { allSaved, canRedo, canUndo, events, redo, undo, unsaved } from "./picture.js";
import { load, Route } from "./route.js";
import { call, reconnect } from "./server.js";
import { Stage } from "./stage.js";

// A picture or proposals that came this many milliseconds ago have not been seen, so they cannot be finished.
const UNSEEN = 400;
// A user who moves on within this many milliseconds is skipping, and proposals wait until that ends.
const SKIPPING = 300;

const stage = new Stage(draw), route = new Route((message) => passedOver.push(message));
// What was wrong with the pictures that the route has passed over on its way to the next one.
const passedOver = [];
let status = null, reason = null, moving = false, savingModel = false, skipping = null;
let changedAt = -Infinity, arrivedAt = -Infinity;
// Why the server does not answer; and whether it has changed what the page holds.
let offline = "", outdated = false;

function draw() {
  const { picture } = stage;
  stage.draw();
  drawBars(stage, reason);
  const usable = {
    done: picture?.boxes.length || picture?.proposals.length || picture?.reviewing, nothing: picture, skip: picture,
    delete: stage.selected, back: route.canGoBack, undo: canUndo(), redo: canRedo(),
    save: status?.can_train && !savingModel, "open-overview": status,
  };
  for (const [id, enabled] of Object.entries(usable)) $(id).disabled = !enabled;
}

const propose = guarded("proposals", async () => {
  if (skipping) return;
  const { picture } = stage, before = new Set(picture.proposals.map((box) => `${box.xyxy}`));
  if (!(await picture.propose(() => stage.drag || stage.selected?.confidence))) return;
  if (picture === stage.picture && picture.proposals.some((box) => !before.has(`${box.xyxy}`))) changedAt = performance.now();
  draw();
});

const go = guarded("picture", async (find) => {
  if (moving) return;
  moving = true;
  const hasty = performance.now() - arrivedAt < SKIPPING;
  try {
    const { picture, image, why } = await find();
    if (!picture) return rest(why);
    route.arrive(picture.index);
    reason = why;
    picture.learned = null;
    notice("");
    complain("unreadable", passedOver.splice(0).at(-1));
    stage.show(picture, image);
    $("number").value = picture.index + 1;
    arrivedAt = performance.now();
    clearTimeout(skipping);
    skipping = hasty && setTimeout(() => ((skipping = null), propose()), SKIPPING);
    propose().then(guarded("step", () => route.prepare()));
  } finally {
    moving = false;
    draw();
  }
});

// There is no next picture, or none yet.
function rest(why) {
  if (passedOver.length) complain("unreadable", passedOver.splice(0).at(-1));
  if (why === "comparing") return notice("Comparing the model with the labels…", 2);
  route.passed = new Set(stage.picture ? [stage.picture.index] : []);
  notice("No other picture needs a look. Save the model, or go on to any that you skipped.", 8);
}

function edit(change) {
  const { picture, selected } = stage;
  if (!picture || stage.drag || moving) return false;
  picture.edit(() => change(picture, selected));
  draw();
  return true;
}

// The second half of a double click or a bouncing key would fall on the next picture.
const isEcho = (event) => event.detail > 1 || performance.now() - arrivedAt < UNSEEN;

function finish(change) {
  const edited = edit((picture) => {
    change(picture);
    picture.finish();
  });
  return edited && actions.skip();
}

const changeSelected = (changes) => stage.selected
  && edit((picture, box) => (stage.selected = picture.change(box, changes(box))));
const rejectAll = (picture) => [...picture.proposals].forEach((box) => picture.remove(box));
const acceptAll = (picture) => [...picture.proposals].forEach((box) => picture.accept(box));
const revisit = (picture) => (picture && picture !== stage.picture ? go(() => load(picture.index)) : draw());

function select(step) {
  const { all } = stage, at = all.indexOf(stage.selected);
  stage.selected = all.at((at < 0 && step < 0 ? -1 : at + step) % all.length) ?? null;
  draw();
}

// The class of the next box. No box that is there changes.
function chooseClass(id) {
  stage.classId = id;
  stage.cancel();
  drawClassList();
}

function drawClassList() {
  drawClasses(status, stage.classId, { choose: chooseClass, change: (id) => editClass(status, id, refresh) });
}

const overview = new Overview(async (index, xyxy) => {
  await go(() => load(index));
  stage.selected = (xyxy && stage.all.find((box) => overlap(box.xyxy, xyxy) > 0.99)) ?? null;
  draw();
});

const actions = {
  done(event) {
    if (isEcho(event)) return;
    if (performance.now() - changedAt < UNSEEN) return notice("These boxes have only just appeared. Have a look first.");
    return finish(stage.picture.reviewing ? rejectAll : acceptAll);
  },
  async nothing(event) {
    const { length } = stage.picture.boxes, boxes = counted(length, "box");
    if (isEcho(event) || (length && !(await ask(`This picture has ${boxes}. Is there really nothing in it?`, `Delete ${boxes}`)))) return;
    return finish((picture) => stage.all.forEach((box) => picture.remove(box)));
  },
  delete: () => edit((picture, box) => picture.remove(box)),
  skip: () => go(() => route.forward()),
  back: () => go(() => route.back()),
  undo: () => moving || stage.drag || revisit(undo()),
  redo: () => moving || stage.drag || revisit(redo()),
  fit: () => stage.fit(),
  "zoom-in": () => stage.zoom(1.5),
  "zoom-out": () => stage.zoom(1 / 1.5),
  "open-overview": () => overview.show(status.classes, stage.classId),
  help: () => $("keys").showModal(),
  async save() {
    savingModel = true;
    complain("save");
    $("save").textContent = "Training on all labels…";
    draw();
    try {
      await allSaved();
      const { path, figures } = await call("model", "POST");
      const score = figures?.ap50 == null ? "" : ` Its AP50 is ${figures.ap50.toFixed(2)}, on ${counted(figures.objects, "object")} held back.`;
      Object.assign($("model-path"), { textContent: `Saved as ${path}.${score}`, hidden: false });
      notice(`Saved ${fileName(path)}`);
    } catch (error) {
      throw new Error(`The model was not saved. ${error.status ? error.message : "The server had stopped."}`);
    } finally {
      savingModel = false;
      $("save").textContent = "Save the model";
      draw();
    }
  },
};
for (const [id, action] of Object.entries(actions)) $(id).onclick = guarded(id, action);

watchKeys({
  letters: {
    j: () => select(1),
    k: () => select(-1),
    escape: () => stage.cancel(),
    i: () => changeSelected((box) => ({ ignore: !box.ignore })),
    a: () => stage.picture?.proposals.length
      && edit((picture, box) => (picture.proposals.includes(box) ? picture.accept(box) : acceptAll(picture))),
  },
  nudge: (steps) => changeSelected((box) => ({ xyxy: stage.shifted(box.xyxy, steps) })),
  pan: (on) => (stage.panning = on),
  number(id) {
    if (id >= stage.classes.length) return;
    stage.classId = id;
    const changes = stage.selected?.class_id !== id || stage.selected.confidence;
    if (changes && changeSelected(() => ({ class_id: id }))) notice(`The selected box is now ${stage.classes[id]}.`, 2);
    drawClassList();
  },
});
watchNewClasses((id) => refresh().then(() => chooseClass(id)));
$("box-class").onchange = ({ target }) => {
  target.blur();
  changeSelected(() => ({ class_id: Number(target.value) }));
};
$("jump").onsubmit = (event) => {
  event.preventDefault();
  document.activeElement.blur();
  go(() => load($("number").value - 1));
};
onbeforeunload = (event) => { if (unsaved.size) event.preventDefault(); };

// Work that cannot be saved is not taken.
function drawSaving() {
  const failed = [...unsaved].find((picture) => picture.failure);
  const waiting = failed ? ` Your last change to ${failed.name} is not saved yet: keep this page open, and it is tried again.` : "";
  block((offline || failed?.failure || "") + waiting);
}
events.addEventListener("saving", () => {
  $("saved").textContent = unsaved.size ? "Saving…" : "Saved";
  if (unsaved.size) complain("refused");
  drawSaving();
});
events.addEventListener("refused", (event) => {
  draw();
  setTimeout(() => {
    complain("refused", event.detail);
    $("saved").textContent = "Not saved";
  });
});

async function refresh() {
  const latest = await call("status"), before = status;
  const differs = (...keys) => keys.some((key) => JSON.stringify(before?.[key]) !== JSON.stringify(latest[key]));
  status = latest;
  // Exports often begin with a class that has no box.
  if (!before) stage.classId = Math.max(status.boxes.findIndex(Boolean), 0);
  else if (differs("renumbered")) {
    stage.classId = Math.max(status.classes.indexOf(before.classes[stage.classId]), 0);
    outdated = true;
  }
  stage.classes = status.classes;
  if (differs(...Object.keys(status))) drawStatus(status);
  if (differs("classes", "boxes")) drawClassList();
  if (differs("classes", "can_train")) draw();
}

async function keepInStep() {
  if (offline && status) await reconnect(status.key);
  await refresh();
  if (outdated && stage.picture && !moving) {
    await allSaved();
    route.forget();
    await go(() => load(Math.min(stage.picture.index, status.pictures - 1), reason));
    outdated = false;
  }
  offline = "";
  if (!stage.picture) {
    await go(async () => {
      const first = await route.forward();
      return first.why === "finished" ? load(0) : first;
    });
  } else {
    if (stage.picture.learned !== status.learned && !unsaved.has(stage.picture)) await propose();
    await route.prepare();
  }
}

draw();
for (;;) {
  await guarded("step", () => keepInStep().catch((error) => {
    if (error.status !== 0) throw error;
    [offline, outdated] = [error.message, true];
  }))();
  drawSaving();
  await sleep(document.hidden ? 3000 : 250);
}
