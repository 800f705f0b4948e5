// The list of objects: their names and colours, and how each stands on this frame.

import { $, element, icon, setText, text, whenChanged } from "./dom.js";
import { deleteObject, edit, select } from "./edits.js";
import { percent } from "./format.js";
import { resultOf, selectedObject, state, watchRun } from "./store.js";

const MAX_NAME_LENGTH = 200;

export const isPlannedOn = (object, frame) =>
  object.stretches.some(([start, stop]) => start <= frame && frame < stop);

/** Where it is prompted or ended, and where its swaps begin and end. */
export function editedFrames({ prompts, ends, swaps }) {
  const edges = swaps.flatMap(({ start, stop }) => [start, stop]);
  return [...prompts, ...ends, ...edges.filter((frame) => frame < state.run.count)];
}

const rowOf = (name) => [...$("objects").children].find((row) => row.dataset.name === name);

const showList = whenChanged((objects) => {
  $("objects").replaceChildren(...objects.map(makeRow));
  setText("object-count", objects.length ? String(objects.length) : "");
  $("no-objects").hidden = objects.length > 0;
  $("object-actions").hidden = !objects.length;
});

function makeRow({ name, colour }) {
  const swatch = element("input", { type: "color", value: colour, title: `Colour of ${name}` });
  swatch.onchange = () => {
    select(name);
    edit({ kind: "colour", colour: swatch.value });
  };
  const label = element("button", { className: "name clipped", title: name }, name);
  label.ondblclick = startRename;
  const action = (title, iconName, onclick) =>
    element("button", { className: "small bare", title, onclick }, icon(iconName));
  const row = element(
    "li",
    { onclick: () => select(name) },
    swatch,
    label,
    text("status quiet figures clipped", ""),
    action("Rename", "pencil", startRename),
    action("Delete", "trash", deleteObject),
  );
  row.dataset.name = name;
  return row;
}

export function startRename() {
  const name = state.selected;
  const label = rowOf(name)?.querySelector("button.name");
  if (!label) return;
  const field = element("input", { className: "name", value: name, maxLength: MAX_NAME_LENGTH });
  field.ariaLabel = "Name";
  field.onkeydown = ({ key, isComposing }) => {
    if (key === "Escape") field.value = name;
    if (!isComposing && (key === "Escape" || key === "Enter")) field.blur();
  };
  field.onblur = () => {
    field.onblur = null;
    const typed = field.value.trim();
    if (typed && typed !== name && state.selected === name) edit({ kind: "rename", name: typed });
    queueMicrotask(() => field.replaceWith(label));
  };
  label.replaceWith(field);
  field.focus();
  field.select();
}

function statusOf(object) {
  const result = resultOf(object.name);
  if (result) return result.box ? (result.doubt ?? percent(result.confidence)) : "hidden";
  if (!object.prompts.length) return "not marked";
  return isPlannedOn(object, state.shown?.frame) ? "to track" : "–";
}

function showObjects() {
  const { objects } = state.run;
  showList(objects.map(({ name, colour }) => ({ name, colour })));
  objects.forEach((object, k) => {
    const row = $("objects").children[k];
    row.ariaCurrent = object.name === state.selected;
    const status = row.querySelector(".status");
    status.textContent = statusOf(object);
    status.classList.toggle("doubtful", Boolean(resultOf(object.name)?.doubt));
  });
  $("readings").hidden = !selectedObject()?.prompts.includes(state.frame);
  setText("end-label", selectedObject()?.ends.includes(state.frame) ? "Undo end" : "End here");
}

export function toggleEnd() {
  const { frame } = state;
  edit({ kind: selectedObject().ends.includes(frame) ? "remove end" : "end", frame });
}

export function selectNext(step) {
  const { objects } = state.run;
  select(objects.at((objects.indexOf(selectedObject()) + step) % objects.length).name);
}

export function startObjects() {
  watchRun(["run", "selected", "shown"], showObjects);
  const reveal = whenChanged(([name]) => rowOf(name)?.scrollIntoView({ block: "nearest" }));
  watchRun(["run", "selected"], () => reveal([state.selected, state.run.objects.length]));
}
