// The table and figures of the run as it stands, beside its arena.

import { get, getJson, inRun } from "./api.js";
import { loadArena, startArena } from "./arena.js";
import { $, element, oneAtATime, setText } from "./dom.js";
import { counted } from "./format.js";
import { state } from "./store.js";

let command = "";
let stamp = 0; // makes each figure's address new

/** Those of the dialog's number fields that are filled in. */
function options(...names) {
  const given = names.map((name) => [name, $(`measure-${name}`).value]);
  return Object.fromEntries(given.filter(([, value]) => value));
}

function unitOf(column, { length_unit: length, time_unit: time }) {
  if (column.startsWith("zone_")) return column.endsWith("_entries") ? "" : time;
  if (column === "distance") return length;
  return column.endsWith("_speed") ? `${length}/${time}` : time;
}

/** A row for each figure, and a column for each object. */
function showTable({ columns, rows }) {
  const objects = rows.map((row) => Object.fromEntries(columns.map((name, k) => [name, row[k]])));
  const shown = columns.slice(columns.indexOf("distance"), columns.indexOf("length_unit"));
  const number = (value) =>
    value?.toLocaleString("en", { maximumSignificantDigits: 4, useGrouping: false }) ?? "–";
  const line = (title, tag, cells) =>
    element("tr", {}, element("th", {}, title), ...cells.map((cell) => element(tag, {}, cell)));
  const lines = shown.map((column) => {
    const unit = unitOf(column, objects[0]);
    const title = column.replace(/^zone_(.*)_(\w+)$/, "$1: $2").replaceAll("_", " ");
    return line(unit ? `${title} (${unit})` : title, "td", objects.map((each) => number(each[column])));
  });
  $("measure-table").replaceChildren(line("", "th", objects.map((each) => each.object)), ...lines);
}

function showCommand() {
  const words = Object.entries(options("bin", "fps")).map(([name, value]) => ` --${name} ${value}`);
  setText("measure-command", command + words.join(""));
}

function showFigure() {
  const query = new URLSearchParams({ ...options("fps"), small: true, stamp: ++stamp });
  $("measure-figure").src = `api/${inRun(`figures/${$("measure-kind").value}.png`)}?${query}`;
}

const refresh = oneAtATime(async () => {
  const { left } = state.run;
  showCommand();
  $("measure-results").ariaBusy = true;
  try {
    showTable(await getJson(inRun("measurements"), options("fps")));
    showFigure();
    setText("measure-note", left ? `${counted(left, "frame")} still to track, and not counted.` : "");
    $("measure-results").hidden = false;
  } catch (error) {
    setText("measure-note", error.message);
    $("measure-results").hidden = true;
  }
  $("measure-results").ariaBusy = false;
});

/** Fetched first, so that a refusal is shown and not saved as the file. */
async function download(path, query) {
  setText("arena-error", "");
  try {
    const href = URL.createObjectURL(await (await get(inRun(path), query)).blob());
    const name = `${state.run.name.replace(/\.\w+$/, "")}-${path.split("/").at(-1)}`;
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    setText("arena-error", error.message);
  }
}

export async function openMeasure() {
  setText("arena-error", "");
  $("measure-results").hidden = true;
  $("measure").showModal();
  try {
    const answer = await loadArena();
    command = answer.command;
    $("measure-untimed").hidden = answer.timed;
    if (answer.timed) $("measure-fps").value = "";
    refresh();
  } catch (error) {
    setText("arena-error", error.message);
  }
}

export function startMeasure() {
  startArena(refresh);
  $("measure-fps").onchange = refresh;
  $("measure-bin").oninput = showCommand;
  $("measure-kind").onchange = showFigure;
  $("measure-csv").onclick = () => download("measurements.csv", options("bin", "fps"));
  $("arena-file").onclick = () => download("arena.json");
  for (const button of $("measure").querySelectorAll("[data-ending]")) {
    button.onclick = () =>
      download(`figures/${$("measure-kind").value}.${button.dataset.ending}`, options("fps"));
  }
}
