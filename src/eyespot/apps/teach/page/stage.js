// The picture and its boxes on screen: zooming, panning, drawing, moving and resizing.

import { boxViews, put } from "./boxes.js";
import { $, area, clamp } from "./common.js";

// In pixels on screen. `OUTLINE` is how far outside a box its own line still counts as its edge.
const GRIP = 7, OUTLINE = 1, DRAG = 4, MARGIN = 14;
const CURSORS = { 0: "ew", 2: "ew", 1: "ns", 3: "ns", "0,1": "nwse", "2,3": "nwse", "2,1": "nesw", "0,3": "nesw" };

export class Stage {
  picture = null;
  selected = null;
  classes = [];
  classId = 0;
  panning = false;
  drag = null;
  #image = null;
  #hovered = null;
  #view = { scale: 1, x: 0, y: 0, fitted: true };
  #root = $("stage");

  // `changed` is called after every edit or change of selection made here.
  constructor(changed) {
    this.changed = changed;
    this.#root.onpointerdown = (event) => this.#press(event);
    this.#root.onpointermove = (event) => this.#move(event);
    this.#root.onpointerup = () => this.#release();
    this.#root.onpointercancel = () => this.cancel();
    this.#root.onpointerleave = () => this.#hover(null);
    this.#root.oncontextmenu = (event) => event.preventDefault();
    this.#root.onwheel = (event) => {
      event.preventDefault();
      this.zoom(2 ** -clamp(event.deltaY / (event.ctrlKey ? 80 : 300), -0.5, 0.5), this.#place(event));
    };
    new ResizeObserver(() => this.#view.fitted && this.fit()).observe(this.#root);
  }

  show(picture, image) {
    Object.assign(this, { picture, selected: null, drag: null });
    picture.reviewing = picture.done;
    $("picture").replaceChildren((this.#image = image));
    this.fit();
  }

  #fitScale() {
    const [width, height] = this.picture.size, root = this.#root;
    return Math.max(Math.min((root.clientWidth - 2 * MARGIN) / width, (root.clientHeight - MARGIN) / height), 1e-4);
  }

  fit() {
    if (!this.picture) return;
    const scale = this.#fitScale(), [width, height] = this.picture.size;
    const x = (this.#root.clientWidth - width * scale) / 2, y = (this.#root.clientHeight - height * scale) / 2;
    this.#view = { scale, x, y, fitted: true };
    this.draw();
  }

  zoom(factor, [atX, atY] = [this.#root.clientWidth / 2, this.#root.clientHeight / 2]) {
    if (!this.picture) return;
    const { scale, x, y } = this.#view, least = this.#fitScale();
    if (scale * factor <= least * 1.001) return this.fit();
    factor = Math.min(factor, Math.max(32, 2 * least) / scale);
    this.#view = { scale: scale * factor, x: atX - (atX - x) * factor, y: atY - (atY - y) * factor };
    if (this.#image.naturalWidth < this.picture.size[0] && !this.#image.src.includes("?")) {
      this.#image.src += "?zoomed=true";
    }
    this.draw();
  }

  cancel() {
    Object.assign(this, { drag: null, selected: null });
    this.changed();
  }

  get all() {
    return this.picture ? [...this.picture.boxes, ...this.picture.proposals] : [];
  }

  // The box moved by so many pixels, as far as the picture allows.
  shifted(xyxy, steps) {
    const room = (axis) => [Math.min(-xyxy[axis], 0), Math.max(this.picture.size[axis] - xyxy[axis + 2], 0)];
    return xyxy.map((edge, n) => edge + clamp(steps[n % 2], ...room(n % 2)));
  }

  #place(event) {
    const { left, top } = this.#root.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #inPicture(place) {
    const { scale, x, y } = this.#view;
    return [(place[0] - x) / scale, (place[1] - y) / scale];
  }

  #onScreen(xyxy) {
    const { scale, x, y } = this.#view;
    return xyxy.map((edge, n) => edge * scale + (n % 2 ? y : x));
  }

  // The box under the pointer (the selected one, else the smallest) and the edges in reach.
  // Edges are held from inside, so that a box can be drawn right next to another.
  #hit(place) {
    const bySize = this.all.sort((a, b) => area(a.xyxy) - area(b.xyxy));
    const hits = bySize.flatMap((box) => {
      const edges = this.#onScreen(box.xyxy);
      if (place.some((at, axis) => at < edges[axis] - OUTLINE || at > edges[axis + 2] + OUTLINE)) return [];
      const held = place.flatMap((at, axis) => {
        const inner = Math.min(GRIP, (edges[axis + 2] - edges[axis]) / 4);
        return at < edges[axis] + inner ? [axis] : at > edges[axis + 2] - inner ? [axis + 2] : [];
      });
      return [{ box, held }];
    });
    return hits.find((hit) => hit.box === this.selected && hit.held.length) ?? hits[0];
  }

  #press(event) {
    if (!this.picture || this.drag || event.target.closest("button")) return;
    const place = this.#place(event), pans = this.panning || event.button !== 0;
    this.#root.setPointerCapture(event.pointerId);
    // The start is kept in the picture's own pixels, where zooming cannot move it.
    this.drag = { start: this.#inPicture(place), pans, ...(pans || event.shiftKey ? {} : this.#hit(place)) };
  }

  #hover(box) {
    if (box === this.#hovered) return;
    this.#hovered = box;
    this.draw();
  }

  #move(event) {
    const place = this.#place(event), { drag } = this, { scale, x, y } = this.#view;
    if (!drag) {
      const hit = event.shiftKey ? null : this.#hit(place);
      const over = hit ? (hit.held.length ? `${CURSORS[hit.held]}-resize` : "move") : "";
      this.#root.style.cursor = this.panning ? "grab" : over;
      if (!event.target.closest(".chip")) this.#hover(hit?.box ?? null);
      return;
    }
    const steps = this.#inPicture(place).map((at, axis) => at - drag.start[axis]);
    if (drag.pans) this.#view = { scale, x: x + steps[0] * scale, y: y + steps[1] * scale };
    else if (drag.xyxy || Math.hypot(...steps) * scale > DRAG) drag.xyxy = this.#dragged(drag, steps);
    this.draw();
  }

  #dragged({ start, box, held }, steps) {
    if (box && !held.length) return this.shifted(box.xyxy, steps);
    const [a, b, c, d] = (box?.xyxy ?? [...start, ...start]).map((edge, n) =>
      clamp(edge + ((held ?? [2, 3]).includes(n) ? steps[n % 2] : 0), 0, this.picture.size[n % 2]));
    return [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
  }

  // A box that was drawn or clicked is selected. One that was moved is done with, so keys leave it alone.
  #release() {
    const { picture, drag } = this;
    this.drag = null;
    if (!drag || drag.pans) return;
    const { box, xyxy } = drag, least = Math.max(DRAG / this.#view.scale, 1);
    const usable = xyxy && [0, 1].every((axis) => xyxy[axis + 2] - xyxy[axis] >= (box ? 1 : least));
    this.selected = xyxy ? null : (box ?? null);
    if (usable && box) picture.edit(() => picture.change(box, { xyxy }));
    else if (usable) this.selected = picture.edit(() => picture.add(xyxy, this.classId));
    this.changed();
  }

  draw() {
    const { picture, drag, classes } = this;
    if (!picture) return;
    if (!this.all.includes(this.selected)) this.selected = null;
    put($("picture"), this.#onScreen([0, 0, ...picture.size]));
    $("picture").classList.toggle("close", this.#view.scale > 6);
    const placed = this.all.map((box) => ({ box, edges: this.#onScreen((box === drag?.box && drag.xyxy) || box.xyxy) }));
    if (drag?.xyxy && !drag.box) placed.push({ box: { class_id: this.classId }, edges: this.#onScreen(drag.xyxy) });
    const edit = (change) => {
      picture.edit(change);
      this.changed();
    };
    const room = [0, 0, this.#root.clientWidth, this.#root.clientHeight];
    const pointed = { selected: this.selected, hovered: drag?.xyxy ? null : this.#hovered };
    $("boxes").replaceChildren(...boxViews(placed, { picture, classes, room, edit, ...pointed }));
  }
}
