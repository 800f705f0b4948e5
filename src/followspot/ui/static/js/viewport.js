// Zoom and pan: the one place that converts between the screen and the source's pixels.
// A view is { scale, x, y }: source pixel (0, 0) starts at (x, y) in the canvas's CSS pixels.

import { $ } from "./dom.js";
import { clamp } from "./format.js";
import { isReady, resultOf, state, update, watchRun } from "./store.js";

const MARGIN = 12;
const MAX_SCALE = 64;
const room = () => [$("picture").clientWidth, $("picture").clientHeight];

export function toSource([x, y]) {
  const { view } = state;
  return [(x - view.x) / view.scale, (y - view.y) / view.scale];
}

export function toScreen([x, y]) {
  const { view } = state;
  return [view.x + x * view.scale, view.y + y * view.scale];
}

export const boxToScreen = ([x, y, w, h]) => [
  ...toScreen([x, y]),
  w * state.view.scale,
  h * state.view.scale,
];

function fitScale() {
  const scales = room().map((side, k) => Math.max(side - 2 * MARGIN, 1) / state.run.size[k]);
  return Math.min(...scales, MAX_SCALE);
}

/**
 * Put a source point at a place on the screen, as nearly as the picture's edges allow. They may
 * come in by `slack`, a share of the screen.
 */
function place(wanted, point, onScreen, slack = 0.5) {
  const least = fitScale();
  const scale = clamp(wanted, least, MAX_SCALE);
  const [x, y] = room().map((side, k) => {
    const length = state.run.size[k] * scale;
    const gap = Math.max(slack * side, MARGIN);
    if (scale === least || length < side - 2 * gap) return (side - length) / 2;
    return clamp(onScreen[k] - point[k] * scale, side - gap - length, gap);
  });
  update({ view: { scale, x, y, isFit: scale === least } });
}

const middle = () => room().map((side) => side / 2);
const centreOf = ([x, y, w, h]) => [x + w / 2, y + h / 2];

export const fit = () => place(0, [0, 0], [0, 0]);
export const zoom = (factor, at = middle()) => place(state.view.scale * factor, toSource(at), at);
export const drag = (point, to) => place(state.view.scale, point, to);

export function zoomTo(box) {
  const [width, height] = room();
  place(Math.min(width / box[2], height / box[3]) / 3, centreOf(box), middle(), 0);
}

/** The whole pixels in sight, as [x, y, w, h]. */
export function visibleRegion() {
  const { size } = state.run;
  const [x, y] = toSource([0, 0]).map((value, k) => clamp(Math.floor(value), 0, size[k] - 1));
  const [right, bottom] = toSource(room()).map((value, k) => clamp(Math.ceil(value), 1, size[k]));
  return [x, y, right - x, bottom - y];
}

/** How many times smaller a picture may be and still look sharp. Moving ones may be softer. */
export function neededShrink() {
  const slack = state.playing || (state.following && state.task?.state === "running") ? 2 : 1.1;
  return 2 ** clamp(Math.floor(Math.log2(slack / (state.view.scale * devicePixelRatio))), 0, 8);
}

let followed; // the selected object's centre, and the frame that it was on

/** While zoomed in, keep up with an object that is about to leave the view. */
function followObject() {
  const box = resultOf(state.selected)?.box;
  if (!box || !state.view) return;
  const last = followed;
  followed = { centre: centreOf(box), frame: state.shown.frame };
  const isWithin = ({ centre }, share) =>
    toScreen(centre).every((value, k) => Math.abs(value / room()[k] - 0.5) < share / 2);
  const hasMoved = last && last.frame !== followed.frame;
  if (!state.view.isFit && hasMoved && isWithin(last, 1) && !isWithin(followed, 0.8)) {
    place(state.view.scale, followed.centre, middle(), 0);
  }
}

export function startViewport() {
  const refit = () => (state.view?.isFit === false ? zoom(1) : fit());
  new ResizeObserver(() => isReady() && refit()).observe($("stage"));
  watchRun([], refit);
  watchRun(["shown"], followObject);
}
