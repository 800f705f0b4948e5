// Ties the commands to their keys and buttons, and lists them.

import { GROUPS, MOUSE } from "./commands.js";
import { $, element, icon } from "./dom.js";
import { isReady, state, watch } from "./store.js";

const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
const KEY_NAMES = {
  " ": "Space",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  Backspace: "Delete", // as a Mac's keyboard calls it
};
const IS_MAC = navigator.userAgent.includes("Mac");
const buttons = [...document.querySelectorAll("[data-command]")];

const isAvailable = ({ always, when }) => (always || isReady()) && (!when || Boolean(when()));
const keysOf = (command) =>
  (command.shownKeys ?? command.keys).map((key) => (IS_MAC ? key.replace("Ctrl", "⌘") : key));

/** A key press as the commands spell it. A sign is itself, whatever it takes to type it. */
function spelled(event) {
  const name =
    KEY_NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  const isSign = event.key.length === 1 && !/[a-z ]/i.test(event.key);
  const hasControl = (event.ctrlKey && !event.getModifierState("AltGraph")) || event.metaKey;
  const modifiers = [
    hasControl && "Ctrl",
    !isSign && event.altKey && "Alt",
    !isSign && event.shiftKey && "Shift",
  ];
  return [...modifiers.filter(Boolean), name].join("+");
}

function pressKey(event) {
  const key = spelled(event);
  const isTyping = event.target.matches("input:not([type=color], [type=checkbox]), select");
  const pressesButton = event.target.matches("button, input") && ["Space", "Enter"].includes(key);
  if (isTyping || pressesButton || document.querySelector("dialog[open]")) return;
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(key));
  if (!command) return;
  event.preventDefault();
  if (isAvailable(command) && (command.repeats || !event.repeat)) command.run(event);
}

let lastClicked = null;

/** The second half of a double click would undo the first, or land on what took its place. */
function dropSecondClick(event) {
  const button = event.target.closest("button");
  const command = COMMANDS[button?.dataset.command];
  const isMeant = button === lastClicked && (command?.repeats || command?.rapid);
  if (event.detail < 2) lastClicked = button;
  else if ((button || lastClicked) && !isMeant) {
    event.stopPropagation();
    event.preventDefault();
  }
}

function showButtons() {
  for (const button of buttons) {
    const command = COMMANDS[button.dataset.command];
    button.disabled = !isAvailable(command);
    if (command.on) button.ariaPressed = command.on();
  }
}

function listShortcuts() {
  const section = ([title, rows]) => {
    const entries = rows.flatMap(([what, ...keys]) => [
      element("dt", {}, what),
      element("dd", {}, ...keys.map((key) => element("kbd", {}, key))),
    ]);
    return element("section", {}, element("h3", {}, title), element("dl", {}, ...entries));
  };
  const groups = Object.entries(GROUPS).map(([title, commands]) => [
    title,
    Object.values(commands).map((command) => [command.title, ...keysOf(command)]),
  ]);
  $("shortcut-list").append(element("div", {}, ...[...groups, ["Mouse", MOUSE]].map(section)));
}

export function startControls() {
  for (const holder of document.querySelectorAll("[data-icon]")) {
    holder.classList.toggle("bare", !holder.childNodes.length);
    holder.prepend(icon(holder.dataset.icon));
  }
  for (const button of buttons) {
    const command = COMMANDS[button.dataset.command];
    button.title = `${command.title} (${keysOf(command)[0]})`;
    button.onclick = command.run;
  }
  for (const button of document.querySelectorAll("[data-close]")) {
    button.onclick = () => button.closest("dialog").close();
  }
  // A clicked button must not keep the focus, or Space and Enter would press it again.
  addEventListener("mousedown", (event) => {
    if (!event.target.closest("button") || event.target.closest("dialog")) return;
    event.preventDefault();
    document.activeElement.blur();
  });
  addEventListener("click", dropSecondClick, { capture: true });
  addEventListener("keydown", pressKey);
  addEventListener("pointerdown", () => $("toast").togglePopover(false));
  watch(Object.keys(state), showButtons);
  listShortcuts();
}
