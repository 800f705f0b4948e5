// Finding objects on a frame, by example or by a word, and saying yes or no to each find.

import { $, element, oneAtATime, setText, text, toast, whenChanged } from "./dom.js";
import { search, send } from "./edits.js";
import { counted, percent, whole } from "./format.js";
import { fetchPicture, pathOf } from "./frames.js";
import { hold, seek } from "./player.js";
import { isBusy, isTicked, state, update, watchRun } from "./store.js";

const SIDE = 128; // of a find's picture
const MARGIN = 1.3;
let unpainted = [];
let watched = null; // the id of the search whose end this tab should announce

export const canSearch = () => state.online && !["tracking", "export", "search"].some(isBusy);

/** With no `words`, for things like the selected object. */
async function start(words) {
  hold();
  if (!(await search(words))) return;
  watched = state.task?.id;
  announce();
}

export const findAlike = () => start(null);

function announce() {
  const { task } = state;
  if (!task || task.id !== watched || isBusy("search")) return;
  watched = null;
  if (task.state !== "done" || task.found) return;
  toast(task.known ? "Nothing more was found on this frame." : "Nothing was found on this frame.");
}

const ticked = () => state.run.finds.found.flatMap((find, k) => (isTicked(find, k) ? [k] : []));

export function toggleFind(k) {
  update({ ticks: { ...state.ticks, [k]: !isTicked(state.run.finds.found[k], k) } });
}

function toggleAll() {
  const { found } = state.run.finds;
  const tick = ticked().length < found.length;
  update({ ticks: Object.fromEntries(found.map((_, k) => [k, tick])) });
}

export async function addFinds() {
  const chosen = ticked();
  if (chosen.length && (await send("finds", { id: state.run.finds.id, chosen }))) {
    toast(`Added ${counted(chosen.length, "object")}. Enter tracks.`);
  }
}

export function discardFinds() {
  if (state.run.finds) send("finds", { id: state.run.finds.id, chosen: [] });
}

const showList = whenChanged(() => {
  const { frame, found = [] } = state.run.finds ?? {};
  const hasKinds = new Set(found.map(({ label }) => label)).size > 1;
  update({ ticks: {}, pointedFind: null });
  unpainted = [];
  const cards = found.map((find, k) => {
    const canvas = element("canvas", { width: SIDE, height: SIDE });
    unpainted.push({ frame, find, canvas });
    const box = element("input", { type: "checkbox", onchange: () => toggleFind(k) });
    box.ariaLabel = `Find ${k + 1}: ${find.label}, ${percent(find.score)}`;
    const card = element("label", { title: box.ariaLabel }, box, canvas);
    card.onpointerup = () => setTimeout(() => box.blur()); // or it would keep Enter to itself
    card.append(text("quiet figures clipped", hasKinds ? find.label : percent(find.score)));
    card.onpointerenter = () => update({ pointedFind: k });
    card.onpointerleave = () => update({ pointedFind: null });
    return card;
  });
  $("finds").replaceChildren(...cards);
  paintAll();
});

async function paint({ frame, find, canvas }) {
  const [left, top, w, h] = find.box;
  const [width, height] = state.run.size;
  const side = Math.ceil(MARGIN * Math.max(w, h));
  const [x, y] = [left + (w - side) / 2, top + (h - side) / 2].map(Math.round);
  const [x0, y0] = [Math.max(x, 0), Math.max(y, 0)];
  const region = [x0, y0, Math.min(x + side, width) - x0, Math.min(y + side, height) - y0];
  const picture = await fetchPicture(frame, Math.max(Math.floor(side / SIDE), 1), region);
  const context = canvas.getContext("2d");
  const scale = SIDE / side;
  context.setTransform(scale, 0, 0, scale, -x * scale, -y * scale);
  context.drawImage(picture, ...region);
  context.strokeStyle = "#ffd60a";
  context.lineWidth = 2 / scale;
  if (find.outline.length) context.stroke(pathOf(find.outline));
  else context.strokeRect(...find.box);
}

const paintAll = oneAtATime(async () => {
  // One that fails stays blank.
  while (unpainted.length) await paint(unpainted.shift()).catch(() => {});
});

function showFinds() {
  const { finds } = state.run;
  showList(finds?.id ?? null);
  $("finds-panel").hidden = !finds;
  if (!finds) return;
  const count = ticked().length;
  $("finds")
    .querySelectorAll("input")
    .forEach((box, k) => (box.checked = isTicked(finds.found[k], k)));
  setText("finds-title", `Found: ${finds.sought}`);
  setText("finds-count", whole(finds.found.length));
  setText("finds-all", count < finds.found.length ? "All" : "None");
  setText("finds-frame", `Frame ${finds.frame}`);
  setText("finds-add", `Add ${whole(count)}`);
  $("finds-add").disabled = !count;
}

function showSearch() {
  const { task } = state;
  $("find-form").hidden = isBusy("search");
  $("find-busy").hidden = !isBusy("search");
  $("find-word").disabled = !canSearch();
  if (!isBusy("search")) return;
  setText("find-status", task.state === "stopping" ? "Stopping…" : task.stage);
}

export function startFinds() {
  $("find-form").onsubmit = (event) => {
    event.preventDefault();
    const words = $("find-word").value.trim();
    $("find-word").blur();
    if (words) start(words);
  };
  $("find-word").onkeydown = ({ key }) => {
    if (key === "Escape") $("find-word").blur();
  };
  $("find-cancel").onclick = () => send("halt", { how: "cancelled" });
  $("finds-all").onclick = toggleAll;
  $("finds-frame").onclick = () => seek(state.run.finds.frame);
  $("finds-discard").onclick = discardFinds;
  $("finds-add").onclick = addFinds;
  watchRun(["run", "ticks"], showFinds);
  watchRun(["task", "online"], showSearch);
  watchRun(["task"], announce);
}
