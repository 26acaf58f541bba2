// How boxes look, and where their chips go.

import { area, clamp, colourOf, element, shape, sharedArea } from "./common.js";

// In pixels, as in boxes.css.
const CHIP_HEIGHT = 20, BUTTON = 24, PADDING = 12, LONGEST_TEXT = 220;
const MOST_CHIPS = 60;
const ruler = Object.assign(element("canvas").getContext("2d"), { font: "600 12px system-ui, sans-serif" });

export function put(view, [left, top, right, bottom]) {
  const place = { left, top, width: right - left, height: bottom - top };
  for (const [key, value] of Object.entries(place)) view.style[key] = `${value}px`;
}

function styled(view, box, edges) {
  view.style.setProperty("--colour", colourOf(box.class_id));
  put(view, edges);
  return view;
}

function kindOf(box, picture) {
  if ("confidence" in box) return picture.reviewing ? "unlabelled" : "proposal";
  return box.ignore ? "ignore" : picture.missed.has(box) ? "missed" : "label";
}

// A turned box, stretched with its upright one.
function outline({ xyxy: [left, top, right, bottom], corners }) {
  const frame = { viewBox: `${left} ${top} ${right - left} ${bottom - top}`, preserveAspectRatio: "none" };
  return shape("svg", frame, shape("polygon", { points: corners.join(" ") }));
}

function boxView({ box, edges, kind }, { selected }) {
  const view = element("div", { className: `box ${kind}${box === selected ? " selected" : ""}` });
  if (box.details?.corners) view.append(outline(box.details));
  if (box === selected) view.append(...[0, 1, 2, 3].map(() => element("i")));
  return styled(view, box, edges);
}

// Above, below or beside a box, and within the room.
function chipPlaces([left, top, right, bottom], width, room) {
  const above = top - CHIP_HEIGHT;
  const corners = [[left, above], [right - width, above], [left, bottom], [right - width, bottom], [right, top], [left - width, top]];
  return corners.map(([x, y]) => {
    [x, y] = [clamp(x, 0, room[2] - width), clamp(y, 0, room[3] - CHIP_HEIGHT)];
    return [x, y, x + width, y + CHIP_HEIGHT];
  });
}

// A chip takes a place that nothing has `taken`. Without one it is left out, unless its box is `pointed` at.
function chipView({ box, edges, kind, pointed }, taken, { picture, classes, room, edit }) {
  const sure = `${Math.round(box.confidence * 100)}%`, open = "confidence" in box;
  const remark = { proposal: ` ${sure}`, unlabelled: ` ${sure}, no label`, ignore: ", ignored", missed: ", not found" }[kind];
  const text = (classes[box.class_id] ?? "") + (remark ?? "");
  const width = Math.min(ruler.measureText(text).width, LONGEST_TEXT) + PADDING + (open ? 2 * BUTTON : 0);
  const places = chipPlaces(edges, width, room);
  const covered = places.map((place) => taken.reduce((sum, other) => sum + sharedArea(place, other), 0));
  const least = Math.min(...covered), place = places[covered.indexOf(least)];
  if (least < 1) taken.push(place);
  else if (!pointed) return [];
  const button = (className, title, sign, change) =>
    element("button", { className, title, ariaLabel: title, tabIndex: -1, onclick: (event) => event.detail > 1 || edit(change) }, sign);
  const chip = element("div", { className: `chip ${kind}${pointed ? " pointed" : ""}` }, element("span", {}, text));
  if (open) chip.append(button("accept", "Accept", "✓", () => picture.accept(box)), button("reject", "Reject", "✕", () => picture.remove(box)));
  return [styled(chip, box, place)];
}

// `placed` holds each box with its `edges` on screen. What needs an answer gets the first chips.
export function boxViews(placed, scene) {
  const { picture, room, selected, hovered } = scene;
  const shown = placed
    .filter(({ edges }) => sharedArea(edges, room) > 0 || !area(edges))
    .map((each) => ({ ...each, kind: kindOf(each.box, picture), pointed: [selected, hovered].includes(each.box) }));
  const plain = ({ kind }) => ["label", "ignore"].includes(kind), taken = shown.map(({ edges }) => edges);
  const chips = shown
    .toSorted((a, b) => plain(a) - plain(b))
    .filter((each, rank) => rank < MOST_CHIPS || each.pointed)
    .flatMap((each) => chipView(each, taken, scene));
  return [...shown.map((each) => boxView(each, scene)), ...chips];
}
