// What the page tells and asks the user.

import { $ } from "./common.js";

const complaints = new Map();
let noticeTimer;

// A complaint stays until it is clicked, or its `topic` has none: `complain(topic)`.
export function complain(topic, message = "") {
  complaints.delete(topic);
  if (message) complaints.set(topic, message);
  Object.assign($("alert"), { textContent: [...complaints.values()].at(-1) ?? "", hidden: !complaints.size });
}
$("alert").onclick = () => complain([...complaints.keys()].at(-1));

// A stopped server is told of by `block`.
export const guarded = (topic, action) => async (...given) => {
  try {
    await action(...given);
    complain(topic);
  } catch (error) {
    if (error.status !== 0) complain(topic, error.message);
  }
};

export function notice(message, seconds = 4) {
  Object.assign($("notice"), { textContent: message, hidden: !message });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 1000 * seconds);
}

// Whether the user agrees. Enter and Esc both say no.
export function ask(question, answer) {
  $("question-text").textContent = question;
  $("agree").textContent = answer;
  $("question").returnValue = "";
  $("question").showModal();
  return new Promise((resolve) => ($("question").onclose = () => resolve($("question").returnValue === "yes")));
}

// Keeps the user from the page for as long as there is a reason.
export function block(reason) {
  if ($("blocked-text").textContent !== reason) $("blocked-text").textContent = reason;
  if (!reason) $("blocked").close();
  else if (!$("blocked").open) $("blocked").showModal();
}
$("blocked").oncancel = (event) => event.preventDefault();
