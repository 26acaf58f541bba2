// From keys to commands.

import { $ } from "./common.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// The button that each key presses.
const BUTTONS = {
  enter: "done", n: "nothing", arrowright: "skip", arrowleft: "back", o: "open-overview",
  x: "delete", delete: "delete", backspace: "delete",
  "ctrl z": "undo", "ctrl shift z": "redo", "ctrl y": "redo", "ctrl s": "save",
  0: "fit", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", "?": "help",
};

// `letters` has what the keys without a button do.
export function watchKeys({ letters, nudge, number, pan }) {
  function actionOf({ key, ctrlKey, metaKey, shiftKey }) {
    const command = ctrlKey || metaKey, name = (command ? `ctrl ${shiftKey ? "shift " : ""}` : "") + key.toLowerCase();
    if (shiftKey && !command && key in ARROWS) return () => nudge(ARROWS[key]);
    if (/^[1-9]$/.test(name)) return () => number(name - 1);
    if (name === " ") return () => pan(true);
    return name in BUTTONS ? () => $(BUTTONS[name]).click() : letters[name];
  }

  onkeydown = (event) => {
    if (event.altKey || document.querySelector("dialog[open]")) return;
    if (event.target.closest("input, select")) return void (event.key === "Escape" && event.target.blur());
    const pressesButton = ["Enter", " "].includes(event.key) && event.target.closest("button, summary");
    const action = !pressesButton && actionOf(event);
    if (!action) return;
    event.preventDefault();
    // A key that is held down must not label picture after picture.
    if (!(event.repeat && ["enter", "n"].includes(event.key.toLowerCase()))) action();
  };
  onkeyup = ({ key }) => void (key === " " && pan(false));
  onblur = () => pan(false);
  // A button that kept the focus after a click, or got it back from a dialog, would take Enter for itself.
  onclick = (event) => { if (event.detail) event.target.closest("button, summary")?.blur(); };
  addEventListener("close", () => document.querySelector("dialog[open]") || document.activeElement.blur(), true);
}
