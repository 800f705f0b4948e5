// Downloads, and the commands that do the same.

import { inRun } from "./api.js";
import { $, copy, element, setText, text, toast } from "./dom.js";
import { send } from "./edits.js";
import { bytes, counted } from "./format.js";
import { isBusy, state, update, watchRun } from "./store.js";

const DATA_SETS = "Data sets";
const GROUPS = {
  Results: [
    ["tracks", "Tracks", "Boxes and confidence, as CSV"],
    ["masks", "Masks", "Run-length masks, JSON lines"],
    ["plot", "Plot", "Paths and speed, as a PNG"],
    ["dlc", "DeepLabCut", "Body points, for lab tools"],
  ],
  [DATA_SETS]: [
    ["coco", "COCO", "Boxes and masks, on sure frames"],
    ["yolo", "YOLO", "Boxes, on sure frames"],
    ["yolo-seg", "YOLO segments", "Polygons, on sure frames"],
    ["mot", "MOTChallenge", "Boxes with identities"],
    ["cvat", "CVAT", "Tracks, to label further"],
    ["cvat-seg", "CVAT masks", "A mask on each frame"],
    ["davis", "DAVIS", "A mask image for each frame"],
  ],
  Videos: [
    ["overlay", "Overlay", "Masks, boxes and names"],
    ["trails", "Trails", "With each object's path"],
    ["blur", "Blur", "Refused if it may miss an object"],
    ["blur-cover", "Blur, gaps covered", "The whole frame where one is lost"],
    ["blur-allow", "Blur, gaps left", "May show an object that is lost"],
    ["cutout", "Cut-out", "The objects alone, with alpha"],
    ["follow", "Follow, 9:16", "A crop on the selected object"],
  ],
};

const chosen = () => $("formats").querySelector(":checked").value;
const followed = () => state.selected ?? state.run.objects[0]?.name;

export function openExport() {
  setText("export-error", "");
  setText("export-status", "");
  $("export").showModal();
  showExport();
}

function makeGroup([title, formats]) {
  const cards = formats.map(([value, name, remark]) => {
    const choice = element("input", {
      type: "radio",
      name: "format",
      value,
      checked: value === "tracks",
    });
    return element("label", {}, choice, element("strong", {}, name), text("quiet", remark));
  });
  return element(
    "section",
    {},
    element("h3", {}, title),
    element("div", { className: "cards" }, ...cards),
  );
}

function warning() {
  if (isBusy("tracking")) return "Tracking is under way. Pause it, or let it finish, to export.";
  const { left } = state.run;
  return left
    ? `${counted(left, "frame")} still to track: the export will lack those results.`
    : "";
}

function showExport() {
  if (!$("export").open) return;
  const { run, task } = state;
  const format = chosen();
  const isDataSet = GROUPS[DATA_SETS].some(([value]) => value === format);
  const isWriting = isBusy("export");
  const isAlone = format === "dlc" || (isDataSet && !$("export-images").checked);
  const variant = format === "follow" ? ` ${followed()}` : isAlone ? " alone" : "";
  const command = run.commands[format + variant];
  setText("track-command", run.commands.track);
  setText("export-command", command);
  $("images-choice").hidden = !isDataSet;
  $("export-warning").hidden = !warning();
  $("export-warning").querySelector("span").textContent = warning();
  $("export-start").disabled = isWriting || isBusy("tracking") || state.saving > 0;
  $("export-progress").hidden = $("export-cancel").hidden = !isWriting;
  if (isWriting) $("export-progress").value = task.done / (task.total || 1);
}

async function start() {
  setText("export-error", "");
  setText("export-status", "");
  const body = { format: chosen(), images: $("export-images").checked, object: followed() };
  if (!(await send("export", body, (message) => setText("export-error", message)))) return;
  update({ awaitedExport: state.task?.id });
}

/** Hand the finished file to the browser. */
function collect() {
  const { task } = state;
  if (!task || task.id !== state.awaitedExport || isBusy("export")) return;
  update({ awaitedExport: null });
  if (task.state === "failed") {
    const message = `The export failed: ${task.error}`;
    if ($("export").open) setText("export-error", message);
    else toast(message, true);
  }
  if (task.state !== "done") return;
  setText("export-status", [task.name, bytes(task.bytes), ...task.notes].join(" · "));
  if (task.notes.length && !$("export").open) toast(task.notes.join(" · "));
  element("a", { href: `api/${inRun("download")}`, download: task.name }).click();
}

export function startExports() {
  $("formats").replaceChildren(...Object.entries(GROUPS).map(makeGroup));
  $("export").onchange = showExport;
  $("export-start").onclick = start;
  $("export-cancel").onclick = () => send("halt", { how: "cancelled" });
  for (const button of $("export").querySelectorAll("[data-copy]")) {
    button.onclick = () => copy($(button.dataset.copy).textContent);
  }
  watchRun(["task", "run", "saving"], showExport);
  watchRun(["task", "awaitedExport"], collect);
}
