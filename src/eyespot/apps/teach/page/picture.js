// One picture's labels and proposals: the edits, their undoing, and their way to the server.

import { area, overlap, sharedArea, sleep } from "./common.js";
import { call } from "./server.js";

const SAME_OBJECT = 0.5, INSIDE = 0.8, RETRY = 1000;
const known = new Map();
let undone = [], done = [];

// Tells of "saving" when `unsaved` or a picture's `failure` changes, and of a "refused" change with a message.
export const events = new EventTarget();
export const unsaved = new Set();

const tell = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

class Picture {
  proposals = [];
  missed = new Set();
  learned = null;
  // It was finished when it came on screen, so its labels stand and proposals are disagreements.
  reviewing = false;
  // Why the last change could not be saved, while it is being tried again.
  failure = null;
  saving = Promise.resolve();
  #edits = 0;

  // Boxes are never changed in place, so a copy of the lists is a full snapshot.
  #state() {
    const { boxes, rejected, proposals, missed, done, settled } = this;
    return { boxes: [...boxes], rejected: [...rejected], proposals: [...proposals], missed, done, settled };
  }

  // Take the server's labels, unless ours are as new. Undoing past them would overwrite them.
  take(stored, force = false) {
    const current = stored.name === this.name && stored.revision <= this.revision;
    if (!force && (unsaved.has(this) || current)) return;
    Object.assign(this, stored, { proposals: [], missed: new Set(), learned: null });
    [done, undone] = [done, undone].map((steps) => steps.filter((step) => step.picture !== this));
  }

  // Gives false if the picture was edited meanwhile, or `busy()`: the answer is then dropped.
  async propose(busy = () => false) {
    await this.saving;
    const edits = this.#edits;
    const { proposals, missed, learned } = await call(`pictures/${this.index}/proposals`);
    if (edits !== this.#edits || busy()) return false;
    Object.assign(this, { proposals, learned, missed: new Set(this.boxes.filter((_, n) => missed[n])) });
    return true;
  }

  // `change` calls the methods below; all that it does is one step to undo.
  edit(change) {
    done.push({ picture: this, state: this.#state() });
    undone = [];
    const result = change();
    this.#save();
    return result;
  }

  restore(state) {
    const replaced = this.#state();
    Object.assign(this, state);
    this.#save();
    return replaced;
  }

  // Proposals for this object or a part of it go. Those that are other objects come back with the next ones.
  add(xyxy, class_id) {
    const covered = (box) => overlap(box, xyxy) >= SAME_OBJECT || sharedArea(box, xyxy) >= INSIDE * area(box);
    this.boxes.push({ xyxy, class_id, ignore: false });
    this.proposals = this.proposals.filter((each) => !covered(each.xyxy));
    this.learned = null;
    return this.boxes.at(-1);
  }

  // A proposal that only names a box differently gives that box its class.
  accept(proposal) {
    const { xyxy, class_id } = proposal;
    const misnamed = (box) => this.missed.has(box) && overlap(box.xyxy, xyxy) >= SAME_OBJECT;
    const box = this.boxes.find(misnamed);
    this.proposals = this.proposals.filter((each) => each !== proposal);
    if (box) return this.change(box, { class_id });
    this.boxes.push({ xyxy, class_id, ignore: false });
    return this.boxes.at(-1);
  }

  // A deleted box counts as rejected too, or the model would propose it again; but not while
  // another proposal for that place waits for its answer.
  remove(box) {
    this.proposals = this.proposals.filter((each) => each !== box);
    const open = this.proposals.some((each) => overlap(each.xyxy, box.xyxy) >= SAME_OBJECT);
    if (!box.ignore && !open) this.rejected.push(box.xyxy);
    if (!this.boxes.includes(box)) return;
    this.boxes = this.boxes.filter((each) => each !== box);
    this.done &&= this.boxes.length > 0; // Only the user says that a picture is empty.
  }

  finish() {
    Object.assign(this, { done: true, settled: this.reviewing });
  }

  // Changing a proposal accepts it. If it was far off, its first place counts as rejected.
  change(box, changes) {
    if (this.proposals.includes(box)) {
      if (overlap(box.xyxy, changes.xyxy ?? box.xyxy) < SAME_OBJECT) this.rejected.push(box.xyxy);
      box = this.accept(box);
    }
    return (this.boxes[this.boxes.indexOf(box)] = { ...box, ...changes });
  }

  #save() {
    this.#edits += 1;
    if (unsaved.has(this)) return;
    unsaved.add(this);
    tell("saving");
    this.saving = this.#send();
  }

  async #send() {
    for (let sent = null; sent !== this.#edits; ) {
      const edits = this.#edits, { name, boxes, rejected, done, settled, revision } = this, path = `pictures/${this.index}`;
      try {
        ({ revision: this.revision } = await call(path, "PUT", { name, boxes, rejected, done, settled, revision }));
        sent = edits;
      } catch (error) {
        const stored = [409, 422].includes(error.status) && (await call(path).catch(() => null));
        if (stored) {
          this.take(stored, true);
          tell("refused", `${error.message} Your last change to ${name} was not saved; it now shows the saved labels.`);
          break;
        }
        this.failure = error.message;
        tell("saving");
        await sleep(RETRY);
      }
    }
    this.failure = null;
    unsaved.delete(this);
    tell("saving");
  }
}

export async function openPicture(index) {
  const stored = await call(`pictures/${index}`);
  if (!known.has(index)) known.set(index, new Picture());
  known.get(index).take(stored);
  return known.get(index);
}

function travel(from, to) {
  const step = from.pop();
  if (step) to.push({ picture: step.picture, state: step.picture.restore(step.state) });
  return step?.picture;
}

// Each gives the picture that it changed.
export const undo = () => travel(done, undone);
export const redo = () => travel(undone, done);
export const canUndo = () => done.length > 0;
export const canRedo = () => undone.length > 0;

export const allSaved = () => Promise.all([...unsaved].map((picture) => picture.saving));
