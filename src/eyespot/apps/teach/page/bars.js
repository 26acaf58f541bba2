// The bars above and below the picture.

import { $, classOptions } from "./common.js";

const REASONS = {
  unsure: "Where the model is least sure", disagrees: "The model disagrees with the labels",
  unfinished: "Left unfinished", "not compared": "Not yet compared with a model",
};

function hint({ reviewing, proposals, boxes, missed }) {
  const lost = boxes.filter((box) => missed.has(box)).length;
  const marks = [
    reviewing && proposals.length && `${proposals.length} without a label`,
    lost && `${lost} not found`,
  ].filter(Boolean);
  if (marks.length) return `In red: ${marks.join(", ")}.`;
  if (proposals.length) return "Reject or mend wrong ones.";
  return boxes.length ? "Has every object its box?" : "Drag a box around each object.";
}

export function drawBars({ picture, selected, classes }, reason) {
  const proposed = picture?.proposals.length;
  $("name").textContent = $("name").title = picture?.name ?? "";
  const tag = REASONS[reason] ?? (picture?.done ? (picture.boxes.length ? "Finished" : "Nothing here") : "");
  Object.assign($("why"), { textContent: tag, hidden: !tag });
  Object.assign($("hint"), { textContent: picture ? hint(picture) : "", hidden: Boolean(selected) });
  $("done-text").textContent = picture?.reviewing ? "Keep these labels" : proposed ? `Accept ${proposed} and go on` : "Done";
  $("selection").hidden = !selected;
  $("delete-text").textContent = selected?.confidence ? "Reject" : "Delete";
  // An open list would close if it were filled again.
  if (selected && document.activeElement !== $("box-class")) {
    $("box-class").replaceChildren(...classOptions(classes));
    $("box-class").value = selected.class_id;
  }
}
