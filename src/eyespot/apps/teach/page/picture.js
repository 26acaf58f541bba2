// One picture's labels and proposals: the edits, their undoing, and their way to the server.

import { call, sleep } from "./common.js";

const SAME_OBJECT = 0.5;
const known = new Map();
let undone = [], done = [];

// Tells of "saving" when `unsaved` changes, and of "trouble" with an Error as its detail.
export const events = new EventTarget();
export const unsaved = new Set();

const tell = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
export const area = ([left, top, right, bottom]) => Math.max(right - left, 0) * Math.max(bottom - top, 0);

function overlap(a, b) {
  const shared = area(a.map((edge, n) => (n < 2 ? Math.max : Math.min)(edge, b[n])));
  return shared / (area(a) + area(b) - shared);
}

class Picture {
  proposals = [];
  missed = new Set();
  learned = null;
  saving = Promise.resolve();
  #edits = 0;

  // Boxes are never changed in place, so a copy of the lists is a full snapshot.
  #state() {
    return { boxes: [...this.boxes], rejected: [...this.rejected], proposals: [...this.proposals], done: this.done };
  }

  // Take the server's labels, unless ours are as new. Undoing past them would overwrite them.
  take(stored, force = false) {
    if (!force && (unsaved.has(this) || stored.revision <= this.revision)) return;
    Object.assign(this, stored, { proposals: [], learned: null });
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

  add(xyxy, class_id) {
    this.boxes.push({ xyxy, class_id, ignore: false });
    this.proposals = this.proposals.filter((each) => overlap(each.xyxy, xyxy) < SAME_OBJECT);
    return this.boxes.at(-1);
  }

  // A proposal that only names a box differently takes that box's place.
  accept(proposal) {
    const renamed = (box) => this.missed.has(box) && overlap(box.xyxy, proposal.xyxy) >= SAME_OBJECT;
    this.boxes = this.boxes.filter((box) => !renamed(box));
    this.proposals = this.proposals.filter((each) => each !== proposal);
    this.boxes.push({ xyxy: proposal.xyxy, class_id: proposal.class_id, ignore: false });
    return this.boxes.at(-1);
  }

  remove(box) {
    if (this.proposals.includes(box)) this.rejected.push(box.xyxy);
    else if (this.boxes.length === 1) this.done = false;
    this.proposals = this.proposals.filter((each) => each !== box);
    this.boxes = this.boxes.filter((each) => each !== box);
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
      const edits = this.#edits, { boxes, rejected, done, revision } = this;
      try {
        ({ revision: this.revision } = await call(`pictures/${this.index}`, "PUT", { boxes, rejected, done, revision }));
        sent = edits;
      } catch (error) {
        const stored = [409, 422].includes(error.status) && (await call(`pictures/${this.index}`).catch(() => null));
        if (stored) this.take(stored, true);
        tell("trouble", `${error.message} Your last change to ${this.name} ${stored ? "was not saved; it now shows the saved labels." : "is not saved yet."}`);
        if (stored) break;
        await sleep(2000);
      }
    }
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
