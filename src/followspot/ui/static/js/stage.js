// Draws the frame, with its masks, prompts and labels.

import { $, fitted, freshContext, oncePerPaint } from "./dom.js";
import { lightness } from "./format.js";
import { fetchPicture, pathOf } from "./frames.js";
import { findsInView, isReady, isTicked, objectNamed, state, watchRun } from "./store.js";
import { boxToScreen, toScreen, visibleRegion } from "./viewport.js";

export const POINT_RADIUS = 7;
const EXACT_FROM = 2; // screen pixels to a source pixel, from which JPEG's errors could be seen
const REST_MS = 120;
const LABEL_HEIGHT = 18;
const SHADE = "#000000a0";
const FOUND = "#ffd60a";

let labels = []; // { name, box } as last drawn
let detail = null; // the exact pixels of the part in sight, over one picture
let dragged = null;
let isLabelFaded = false;
let restTimer;

const holds = ([left, top, w, h], [x, y]) => x >= left && x < left + w && y >= top && y < top + h;

/** The object whose label is there. The selected one's takes no click: it may lie on its head. */
export const labelAt = (at) =>
  labels.findLast(({ name, box }) => name !== state.selected && holds(box, at))?.name;

/** The position of the smallest find whose box is there. */
export function findAt(at) {
  const area = ({ box }) => box[2] * box[3];
  const finds = state.masks ? findsInView() : [];
  const there = finds.filter((find) => holds(boxToScreen(find.box), at));
  return there.length ? finds.indexOf(there.sort((a, b) => area(a) - area(b))[0]) : null;
}

/** The selected object's label fades under the pointer, to show what a click would add. */
export function showHovered(at) {
  const own = labels.find(({ name }) => name === state.selected);
  const fades = Boolean(at && own && holds(own.box, at));
  if (fades !== isLabelFaded) redraw();
  isLabelFaded = fades;
}

/** Show the box that is being dragged, or with null none. */
export function showDragged(box) {
  dragged = box;
  redraw();
}

const redraw = oncePerPaint(() => {
  const canvas = $("picture");
  const context = freshContext(canvas);
  const { shown, view } = state;
  labels = [];
  if (!isReady() || !shown || !view) return;
  drawPicture(context);
  const isSelected = (result) => result.object === state.selected;
  const results = shown.results
    .filter((result) => objectNamed(result.object))
    .sort((a, b) => isSelected(a) - isSelected(b));
  if (state.workings) results.forEach((result) => drawWindow(context, result, isSelected(result)));
  if (state.masks) {
    const visible = results.filter((result) => result.box);
    visible.forEach((result) => drawMask(context, result, isSelected(result)));
    visible.forEach((result) => drawLabel(context, result, isSelected(result)));
  }
  if (state.masks) findsInView().forEach((find, k) => drawFind(context, find, k));
  drawPrompts(context);
  // What is on the screen, for tests and benchmarks to wait for.
  Object.assign(canvas.dataset, {
    frame: shown.frame,
    masks: shown.awaited.length ? "awaited" : results.filter((result) => result.box).length,
    finds: findsInView().filter(isTicked).length,
    view: [view.scale, view.x, view.y],
    exact: detail?.over === shown.picture,
  });
});

function drawPicture(context) {
  const { shown, view, run } = state;
  context.imageSmoothingEnabled = view.scale < 3;
  context.drawImage(shown.picture, ...boxToScreen([0, 0, ...run.size]));
  if (detail?.over === shown.picture)
    context.drawImage(detail.pixels, ...boxToScreen(detail.region));
}

function drawMask(context, result, isSelected) {
  const { scale, x, y } = state.view;
  context.save();
  context.transform(scale, 0, 0, scale, x, y);
  context.fillStyle = context.strokeStyle = objectNamed(result.object).colour;
  context.globalAlpha = isSelected ? 0.36 : 0.28;
  context.fill(result.path, "evenodd");
  context.globalAlpha = 1;
  context.lineJoin = "round";
  const { colour } = objectNamed(result.object);
  if (Math.abs(lightness(colour) - 0.5) > 0.35) {
    // White and black vanish on pictures of their own shade.
    context.lineWidth = 4 / scale;
    context.strokeStyle = "#808080";
    context.stroke(result.path);
    context.strokeStyle = colour;
  }
  context.lineWidth = (isSelected ? 2 : 1.25) / scale;
  context.stroke(result.path);
  context.restore();
}

function drawLabel(context, result, isSelected) {
  const { colour, name } = objectNamed(result.object);
  const [x, y, w, h] = boxToScreen(result.box);
  context.lineWidth = 1;
  context.strokeStyle = colour;
  if (isSelected) context.strokeRect(x, y, w, h);
  const content = fitted(context, name, 160);
  const places = [y - LABEL_HEIGHT - 4, ...(h < 100 ? [y + h + 4] : []), y + 4];
  const top = places.find((place) => place > 0) ?? places.at(-1);
  const box = [x, top, context.measureText(content).width + 12, LABEL_HEIGHT];
  context.globalAlpha = isSelected && isLabelFaded ? 0.15 : 1;
  context.fillStyle = isSelected ? colour : "#14161dcc";
  context.beginPath();
  context.roundRect(...box, 4);
  context.fill();
  if (!isSelected) context.stroke();
  context.fillStyle = isSelected && lightness(colour) > 0.49 ? "#14161d" : "#fff";
  context.fillText(content, x + 6, box[1] + LABEL_HEIGHT / 2 + 0.5);
  context.globalAlpha = 1;
  labels.push({ name, box });
}

/** A ticked find is filled, and one that is left out is only dashed. */
function drawFind(context, find, k) {
  const { scale, x, y } = state.view;
  const box = boxToScreen(find.box);
  if (k === state.pointedFind) {
    drawDashed(context, [box[0] - 5, box[1] - 5, box[2] + 10, box[3] + 10], "#fff", []);
  }
  if (!isTicked(find, k)) return drawDashed(context, box, "#c8c8c8", [3, 3]);
  drawDashed(context, box, FOUND);
  context.save();
  context.transform(scale, 0, 0, scale, x, y);
  context.fillStyle = `${FOUND}66`;
  context.fill(pathOf(find.outline), "evenodd");
  context.restore();
}

/** The selected object's window is lit, as by a spotlight; the others' are outlined. */
function drawWindow(context, result, isSelected) {
  if (!result.window) return;
  const box = boxToScreen(result.window);
  if (isSelected) {
    context.beginPath();
    context.rect(...boxToScreen([0, 0, ...state.run.size]));
    context.rect(...box);
    context.fillStyle = "#00000055";
    context.fill("evenodd");
  }
  drawDashed(context, box, objectNamed(result.object).colour, [10, 4]);
}

function drawDashed(context, box, colour, dashes = [6, 4]) {
  context.lineWidth = 1.5;
  context.strokeStyle = SHADE;
  context.strokeRect(...box);
  context.strokeStyle = colour;
  context.setLineDash(dashes);
  context.strokeRect(...box);
  context.setLineDash([]);
}

function drawPrompts(context) {
  const { shown, drafts } = state;
  const prompt = shown.prompts.find(({ object }) => object === state.selected);
  const fresh = drafts.filter((draft) => draft.frame === shown.frame);
  const box = dragged ?? fresh.findLast((draft) => draft.box)?.box ?? prompt?.box;
  if (box) drawDashed(context, boxToScreen(box), "#fff");
  prompt?.points.forEach((point) => drawPoint(context, point, false));
  prompt?.negative.forEach((point) => drawPoint(context, point, true));
  fresh.forEach(({ point, negative }) => point && drawPoint(context, point, negative));
}

function drawPoint(context, point, isNegative) {
  const [x, y] = toScreen(point);
  context.beginPath();
  context.arc(x, y, POINT_RADIUS, 0, 2 * Math.PI);
  context.fillStyle = isNegative ? "#d92d3f" : "#14934f";
  context.strokeStyle = "#fff";
  context.lineWidth = 1.5;
  context.fill();
  context.stroke();
  context.fillStyle = "#fff";
  context.fillRect(x - 3.5, y - 0.75, 7, 1.5);
  if (!isNegative) context.fillRect(x - 0.75, y - 3.5, 1.5, 7);
}

async function loadDetail() {
  const { shown, view } = state;
  if (!shown || !view || view.scale < EXACT_FROM || state.playing) return;
  const region = visibleRegion();
  const pixels = await fetchPicture(shown.frame, 1, region).catch(() => null);
  if (pixels) detail = { pixels, region, over: shown.picture };
  redraw();
}

export function startStage() {
  watchRun(["shown", "view", "run", "selected", "drafts", "masks", "workings"], redraw);
  watchRun(["ticks", "pointedFind"], redraw);
  watchRun(["shown", "view", "playing"], () => {
    clearTimeout(restTimer);
    restTimer = setTimeout(loadDetail, REST_MS);
  });
}
