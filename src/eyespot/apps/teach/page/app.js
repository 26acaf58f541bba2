// Joins the parts: what each button and key does, and keeping the page in step with the server.

import { $, call, counted, sleep } from "./common.js";
import { drawClasses, drawStatus, fileName } from "./panel.js";
import { canRedo, canUndo, events, redo, undo, unsaved } from "./picture.js";
import { load, Route } from "./route.js";
import { Stage } from "./stage.js";

const REASONS = {
  unsure: "Where the model is least sure", disagrees: "The model disagrees with the labels", unfinished: "Left unfinished",
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// Proposals that changed this many milliseconds ago have not been seen, so Enter does not take them.
const UNSEEN = 400;
// A user who moves on within this many milliseconds is skipping, and proposals wait until that ends.
const SKIPPING = 300;

const stage = new Stage(draw), route = new Route(complain);
let status = null, reason = null, moving = false, savingModel = false, changedAt = -UNSEEN, noticeTimer;
let arrivedAt = -SKIPPING, skipping = null;

function complain(message) {
  Object.assign($("alert"), { textContent: message, hidden: !message });
}

function notice(message, seconds = 4) {
  Object.assign($("notice"), { textContent: message, hidden: !message });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 1000 * seconds);
}

const guarded = (action) => async (...given) => {
  try {
    await action(...given);
  } catch (error) {
    complain(error.message);
  }
};

function draw() {
  const { picture } = stage, proposed = picture?.proposals.length, boxed = picture?.boxes.length;
  stage.draw();
  $("name").textContent = picture?.name ?? "";
  const tag = REASONS[reason] ?? (picture?.done ? (boxed ? "Finished" : "Nothing here") : "");
  Object.assign($("why"), { textContent: tag, hidden: !tag });
  $("hint").textContent = !picture ? "" : proposed
    ? (picture.done ? "Dashed ones have no label." : "Reject or correct wrong boxes.")
    : boxed ? "Has every object its box?" : "Drag a box around each object.";
  $("done-text").textContent = !proposed ? "Done" : picture.done ? "Keep these labels" : `Accept ${proposed} and go on`;
  const usable = {
    done: boxed || proposed || picture?.done, nothing: picture, skip: picture,
    back: route.canGoBack, undo: canUndo(), redo: canRedo(), save: status?.can_train && !savingModel,
  };
  for (const [id, enabled] of Object.entries(usable)) $(id).disabled = !enabled;
}

const propose = guarded(async () => {
  if (skipping) return;
  const { picture } = stage;
  const shown = () => JSON.stringify(picture.proposals.map((box) => box.xyxy)), before = shown();
  if (!(await picture.propose(() => stage.drag || stage.selected?.confidence))) return;
  if (picture === stage.picture && before !== shown()) changedAt = performance.now();
  draw();
});

async function go(find) {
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
    stage.show(picture, image);
    $("number").value = picture.index + 1;
    arrivedAt = performance.now();
    clearTimeout(skipping);
    skipping = hasty && setTimeout(() => ((skipping = null), propose()), SKIPPING);
    propose().then(guarded(() => route.prepare()));
  } finally {
    moving = false;
    draw();
  }
}

// There is no next picture, or none yet.
function rest(why) {
  if (why === "comparing") return notice("Comparing the model with the labels…", 2);
  route.passed = new Set(stage.picture ? [stage.picture.index] : []);
  notice("That was the last picture. Save the model, or go on to any that you skipped.", 8);
}

function edit(change) {
  const { picture, selected } = stage;
  if (!picture || stage.drag || moving) return false;
  picture.edit(() => change(picture, selected));
  draw();
  return true;
}

function finish(change) {
  const edited = edit((picture) => {
    change(picture);
    picture.done = true;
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

function chooseClass(id) {
  if (id >= stage.classes.length) return;
  stage.classId = id;
  changeSelected(() => ({ class_id: id }));
  drawClassList();
}

function drawClassList() {
  const rename = guarded(async (instead_of) => {
    const name = prompt("The class's new name", instead_of);
    if (name !== null) await call("classes", "POST", { name, instead_of }).then(refresh);
  });
  drawClasses(status, stage.classId, { choose: chooseClass, rename });
}

const actions = {
  done() {
    if (performance.now() - changedAt < UNSEEN) return notice("These proposals have only just appeared. Have a look first.");
    // On a finished picture the labels stand, so what is still dashed is the model's mistake.
    return finish(stage.picture.done ? rejectAll : acceptAll);
  },
  nothing: () => finish((picture) => {
    rejectAll(picture);
    picture.boxes = [];
  }),
  skip: () => go(() => route.forward()),
  back: () => go(() => route.back()),
  undo: () => moving || stage.drag || revisit(undo()),
  redo: () => moving || stage.drag || revisit(redo()),
  fit: () => stage.fit(),
  "zoom-in": () => stage.zoom(1.5),
  "zoom-out": () => stage.zoom(1 / 1.5),
  help: () => $("keys").showModal(),
  async save() {
    savingModel = true;
    $("save").textContent = "Training on all labels…";
    draw();
    try {
      await Promise.all([...unsaved].map((picture) => picture.saving));
      const { path, figures } = await call("model", "POST");
      const score = figures.ap50 === null ? "" : ` Its AP50 is ${figures.ap50.toFixed(2)}, on ${counted(figures.objects, "object")} held back.`;
      Object.assign($("model-path"), { textContent: `Saved as ${path}.${score}`, hidden: false });
      notice(`Saved ${fileName(path)}`);
    } finally {
      savingModel = false;
      $("save").textContent = "Save the model";
      draw();
    }
  },
};

const press = (id) => () => $(id).click();
const remove = () => stage.selected && edit((picture, box) => picture.remove(box));
const KEYS = {
  enter: press("done"), n: press("nothing"), arrowright: press("skip"), arrowleft: press("back"),
  "ctrl z": press("undo"), "ctrl shift z": press("redo"), "ctrl y": press("redo"), "ctrl s": press("save"),
  0: press("fit"), "+": press("zoom-in"), "=": press("zoom-in"), "-": press("zoom-out"), "?": press("help"),
  x: remove, delete: remove, backspace: remove, j: () => select(1), k: () => select(-1),
  escape: () => stage.cancel(),
  " ": () => (stage.panning = true),
  i: () => changeSelected((box) => ({ ignore: !box.ignore })),
  a: () => stage.picture?.proposals.length
    && edit((picture, box) => (picture.proposals.includes(box) ? picture.accept(box) : acceptAll(picture))),
};

function keyAction({ key, ctrlKey, metaKey, shiftKey }) {
  if (ctrlKey || metaKey) return KEYS[`ctrl ${shiftKey ? "shift " : ""}${key.toLowerCase()}`];
  if (shiftKey && key in ARROWS) return () => changeSelected((box) => ({ xyxy: stage.shifted(box.xyxy, ARROWS[key]) }));
  return /^[1-9]$/.test(key) ? () => chooseClass(key - 1) : KEYS[key.toLowerCase()];
}

onkeydown = (event) => {
  const pressesButton = ["Enter", " "].includes(event.key) && event.target.closest("button, summary");
  if (event.altKey || pressesButton || event.target.closest("input, dialog[open]")) return;
  const action = keyAction(event);
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not label picture after picture.
  if (!(event.repeat && ["enter", "n"].includes(event.key.toLowerCase()))) action();
};
onkeyup = onblur = () => (stage.panning = false);
onbeforeunload = (event) => { if (unsaved.size) event.preventDefault(); };
// A button that kept the focus after a click would take Enter for itself.
onclick = (event) => { if (event.detail) event.target.closest("button, summary")?.blur(); };
for (const [id, action] of Object.entries(actions)) $(id).onclick = guarded(action);
$("alert").onclick = () => complain("");

function onSubmit(id, action) {
  $(id).onsubmit = guarded((event) => {
    event.preventDefault();
    document.activeElement.blur();
    return action();
  });
}
onSubmit("jump", () => go(() => load($("number").value - 1)));
onSubmit("add-class", async () => {
  // The first name takes the place of the stand-in, while that has no boxes.
  const unnamed = status.classes.join() === "object" && !status.boxes[0];
  const { class_id } = await call("classes", "POST", { name: $("class-name").value, instead_of: unnamed ? "object" : null });
  $("class-name").value = "";
  await refresh();
  chooseClass(class_id);
});

events.addEventListener("saving", () => {
  $("saved").textContent = unsaved.size ? "Saving…" : "Saved";
  if (!unsaved.size && $("alert").textContent.endsWith("not saved yet.")) complain("");
});
events.addEventListener("trouble", (event) => {
  complain(event.detail);
  draw();
  setTimeout(() => ($("saved").textContent = "Not saved"));
});

async function refresh() {
  const before = status, differs = (...keys) => keys.some((key) => JSON.stringify(before?.[key]) !== JSON.stringify(status[key]));
  status = await call("status");
  stage.classes = status.classes;
  if (differs(...Object.keys(status))) drawStatus(status);
  if (differs("classes", "boxes")) drawClassList();
  if (differs("classes", "can_train")) draw();
}

async function keepInStep() {
  await refresh();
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
  await keepInStep().catch((error) => unsaved.size || complain(error.message));
  await sleep(document.hidden ? 3000 : 250);
}
