// What the page says about itself: the top bar, the banner and the hint on the picture.

import { inRun, post } from "./api.js";
import { $, copy, setText } from "./dom.js";
import { counted, sentence } from "./format.js";
import { openPicker } from "./picker.js";
import {
  findsInView,
  isBusy,
  isReady,
  openSpans,
  resultOf,
  selectedObject,
  state,
  update,
  watch,
  watchRun,
} from "./store.js";
import { refresh } from "./sync.js";
import { track } from "./tracking.js";

const REFINE = "Click to add, right-click to take away  ·  < smaller, > larger";
const dismissed = new Set();

function showScreen() {
  const { run } = state;
  $("editor").hidden = !isReady();
  $("welcome").hidden = run !== null;
  $("starting").hidden = isReady() || run === null || !state.online;
  $("source").hidden = !run;
  document.title = run ? `${run.name} – Followspot` : "Followspot";
  if (!run) return;
  const rate = `${Number(run.fps.toFixed(2))} frames/s`;
  setText("source-name", run.name);
  setText(
    "source-facts",
    [run.size.join(" × "), rate, counted(run.count, "frame"), run.quality].join("  ·  "),
  );
}

function showSaved() {
  const { run, saving, online, model } = state;
  $("model").hidden = model?.state !== "loading" || !online;
  setText("saved", !run || !online ? "" : saving ? "Saving…" : run.objects.length ? "Saved" : "");
  $("saved").title = run ? `Every change is saved in ${run.folder}` : "";
}

/** The most pressing thing that is wrong, and what can be done about it. */
function problem() {
  const { online, run, model, task, trouble, frameError } = state;
  if (!online) {
    const command = run?.objects.length ? run.commands.ui : "followspot ui";
    const text = `Followspot has stopped. ${run ? "Your work is saved; to" : "To"} go on, run`;
    return { text, command, label: "Copy", action: () => copy(command) };
  }
  if (state.lost) {
    const text = `${sentence(state.lost)}. Your work is saved: open it from its new place.`;
    return { text, label: "Open…", action: openPicker };
  }
  if (model?.state === "failed") {
    const action = () => post(inRun("model")).finally(refresh);
    return { text: `The model could not be loaded: ${model.error}`, label: "Try again", action };
  }
  if (task?.kind === "tracking" && task.state === "failed") {
    return { text: `Tracking stopped: ${task.error}`, label: "Try again", action: () => track() };
  }
  if (task?.kind === "search" && task.state === "failed") {
    const action = () => post(inRun("halt"), { how: "cancelled" }).finally(refresh);
    return { text: `The search failed: ${task.error}`, label: "Dismiss", action };
  }
  if (trouble || frameError) return { text: sentence(trouble ?? frameError) };
  const note = run?.notes.find((text) => !dismissed.has(run.key + text));
  const action = () => dismissed.add(run.key + note) && showBanner();
  return note && { text: `${sentence(note)}.`, label: "Dismiss", action, isNote: true };
}

function showBanner() {
  const found = problem();
  $("banner").hidden = !found;
  if (!found) return;
  $("banner").classList.toggle("note", Boolean(found.isNote));
  setText("banner-text", found.text);
  setText("banner-command", found.command ?? "");
  setText("banner-action", found.label ?? "");
  Object.assign($("banner-action"), { hidden: !found.action, onclick: found.action });
}

function hint() {
  const { shown, model } = state;
  const object = selectedObject();
  if (!shown || state.playing || !state.online) return "";
  if (isBusy("export")) return "An export is being written. Changes must wait for it.";
  if (shown.awaited.length && model.state === "loading")
    return "The mask will appear once the model has loaded.";
  if (isBusy("tracking"))
    return state.following ? "" : "Tracking goes on. Press G to go along with it.";
  if (findsInView().length)
    return "Click a find to tick it or leave it out  ·  Enter adds the ticked ones  ·  Esc adds none";
  if (!object) return "Drag a box around an object, or click it.";
  if (!object.prompts.length) return `Drag a box around “${object.name}”, or click it.`;
  const isNew =
    object.prompts.includes(shown.frame) &&
    object.pending.some(({ start, stop }) => start <= shown.frame && shown.frame < stop);
  const next =
    object.prompts.length > 1
      ? "Enter tracks again from here"
      : "N marks another object  ·  Enter tracks";
  const doubt = object.prompts.includes(shown.frame) && resultOf(object.name)?.doubt;
  if (doubt) return `${sentence(`${doubt} `).trim()}: is this the object?  ·  ${REFINE}`;
  if (isNew) return `${REFINE}  ·  ${next}`;
  const isFlagged = openSpans().some(({ start }) => start === shown.frame);
  return isFlagged
    ? `If this is wrong, a box or a click corrects “${object.name}”  ·  C ticks it off  ·  R goes on`
    : "";
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  const theme = localStorage.getItem("theme") ?? (systemIsDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  update({ theme });
}

export function toggleTheme() {
  localStorage.setItem("theme", state.theme === "dark" ? "light" : "dark");
  applyTheme();
}

export function startStatus() {
  watch(["run", "times", "online"], showScreen);
  watch(["run", "saving", "online", "model"], showSaved);
  watch(["run", "online", "model", "task", "trouble", "lost", "frameError"], showBanner);
  const keys = ["run", "shown", "selected", "model", "task", "playing", "following", "online"];
  watchRun(keys, () => setText("hint", hint()));
  systemIsDark.onchange = applyTheme;
  applyTheme();
}
