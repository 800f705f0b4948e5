// The timeline's data, zoom and pointer. js/lanes.js draws it.

import { get, inRun } from "./api.js";
import { $, oncePerPaint, oneAtATime, placeIn, setText, wheelPixels } from "./dom.js";
import { select } from "./edits.js";
import { clamp, clock, percent } from "./format.js";
import * as lanes from "./lanes.js";
import { editedFrames } from "./objects.js";
import { seek } from "./player.js";
import { kindOf } from "./review.js";
import { isReady, selectedObject, state, update, watchRun } from "./store.js";

const FEWEST_FRAMES = 20;
const SNAP_REACH = 6; // screen pixels around a prompt, an end or a swap's edge
const canvas = $("lanes");
const scroller = $("lanes-scroll");
let levels = null;
let scrubbing = null;

const redraw = oncePerPaint(
  () => isReady() && lanes.drawTimeline(canvas, scroller.scrollTop, levels),
);

/** Only the lanes in sight, at the screen's resolution, however long the video is. */
const loadLevels = oneAtATime(async () => {
  if (!isReady()) return;
  const { start, stop } = state.span;
  const columns = Math.min(stop - start, Math.round(lanes.trackWidth(canvas)));
  const first = Math.max(Math.floor(scroller.scrollTop / lanes.laneHeight()) - 2, 0);
  const names = state.run.objects
    .slice(first, first + Math.ceil(canvas.clientHeight / lanes.laneHeight()) + 4)
    .map((object) => object.name);
  const query = { start, stop, columns, first, rows: names.length };
  // The banner tells of a lost server; until it is back, the last data stays.
  const data = await get(inRun("lanes"), query)
    .then((answer) => answer.arrayBuffer())
    .catch(() => null);
  if (data?.byteLength !== columns * names.length) return;
  const rows = new Map(names.map((name, k) => [name, new Uint8Array(data, k * columns, columns)]));
  levels = { start, stop, columns, rows };
  redraw();
});

function showSpan(start, length) {
  const { count } = state.run;
  const frames = clamp(Math.round(length), Math.min(FEWEST_FRAMES, count), count);
  const first = clamp(Math.round(start), 0, count - frames);
  update({ span: { start: first, stop: first + frames } });
}

export function zoomTimeline(factor, around = state.frame) {
  const { start, stop } = state.span;
  const length = Math.max((stop - start) / factor, FEWEST_FRAMES);
  const share = clamp((around - start) / (stop - start), 0, 1);
  showSpan(around - share * length, length);
}

export const fitTimeline = () => showSpan(0, state.run.count);

function keepPlayheadInSight() {
  const { frame, span } = state;
  const length = span.stop - span.start;
  if (frame >= span.start && frame < span.stop) return;
  showSpan(scrubbing ? frame - (frame < span.start ? 0 : length - 1) : frame - length / 2, length);
}

function placePlayhead() {
  const { frame, span } = state;
  $("playhead").hidden = frame < span.start || frame >= span.stop;
  $("playhead").style.translate = `${lanes.xOf(canvas, frame + 0.5)}px`;
}

function resize() {
  if (!isReady()) return;
  const whole = lanes.RULER + Math.max(state.run.objects.length * lanes.laneHeight(), 60);
  scroller.style.height = `${whole}px`;
  canvas.style.height = `${scroller.clientHeight}px`;
  $("lanes-spacer").style.height = `${whole - scroller.clientHeight}px`;
  placePlayhead();
  redraw();
  loadLevels();
}

function revealSelected() {
  const top = state.run.objects.indexOf(selectedObject()) * lanes.laneHeight();
  const lowest = top + lanes.laneHeight() + lanes.RULER - scroller.clientHeight;
  scroller.scrollTop = clamp(scroller.scrollTop, lowest, top);
}

/** The frame and the object under the pointer. */
function under(event) {
  const [x, y] = placeIn(canvas, event);
  const { start, stop } = state.span;
  const exact = start + ((x - lanes.GUTTER) / lanes.trackWidth(canvas)) * (stop - start);
  const row = Math.floor((y - lanes.RULER + scroller.scrollTop) / lanes.laneHeight());
  const object = y < lanes.RULER ? undefined : state.run.objects[row];
  return { x, exact, object, frame: clamp(Math.floor(exact), 0, state.run.count - 1) };
}

function press(event) {
  const { x, frame, object } = under(event);
  if (event.button) return;
  if (object) select(object.name);
  if (x < lanes.GUTTER - SNAP_REACH) return;
  const gap = (other) => Math.abs(lanes.xOf(canvas, other + 0.5) - x);
  const near = (object ? editedFrames(object) : []).filter((other) => gap(other) <= SNAP_REACH);
  scrubbing = { x, frame, selectsRange: event.shiftKey };
  canvas.setPointerCapture(event.pointerId);
  seek(near.sort((a, b) => gap(a) - gap(b))[0] ?? frame);
}

function move(event) {
  const { x, frame, object } = under(event);
  setText("timeline-readout", x < lanes.GUTTER ? "" : describe(frame, object));
  if (!scrubbing || Math.abs(x - scrubbing.x) < 3) return;
  scrubbing.x = Infinity; // it is a drag from here on
  seek(frame);
  const [first, last] = [frame, scrubbing.frame].sort((a, b) => a - b);
  if (scrubbing.selectsRange) update({ range: { first, last } });
}

function describe(frame, object) {
  const facts = [`Frame ${frame}`, clock(state.times[frame], 2)];
  const column = levels && ((frame - levels.start) * levels.columns) / (levels.stop - levels.start);
  const level = levels?.rows.get(object?.name)?.[Math.floor(column)];
  if (level > lanes.HIDDEN && level < lanes.UNTRACKED) {
    facts.push(`${percent(lanes.confidenceOf(level))} confidence`);
  }
  const applies = ({ start, stop, objects }) =>
    start <= frame && frame < stop && (!object || objects.includes(object.name));
  for (const { objects } of object?.swaps.filter(applies) ?? []) {
    facts.push(`Swapped with ${objects.find((name) => name !== object.name)}`);
  }
  return [...facts, ...new Set(state.run.review.filter(applies).map(kindOf))].join("  ·  ");
}

/** Ctrl or a pinch zooms, and sideways pans. Plain turns scroll the lanes, or with few, zoom. */
function turnWheel(event) {
  const [across, down] = [event.deltaX, event.deltaY].map((delta) => wheelPixels(event, delta));
  const pans = event.shiftKey || Math.abs(across) > Math.abs(down);
  if (!pans && !event.ctrlKey && !event.metaKey && scroller.scrollHeight > scroller.clientHeight)
    return;
  event.preventDefault();
  const { start, stop } = state.span;
  if (pans) {
    const frames = ((across || down) * (stop - start)) / lanes.trackWidth(canvas);
    showSpan(start + Math.sign(frames) * Math.ceil(Math.abs(frames)), stop - start);
  } else
    zoomTimeline(
      Math.exp(clamp(-down * (event.ctrlKey ? 0.01 : 0.003), -0.5, 0.5)),
      under(event).exact,
    );
}

export function startTimeline() {
  canvas.onpointerdown = press;
  canvas.onpointermove = move;
  canvas.onlostpointercapture = () => (scrubbing = null);
  canvas.onpointerleave = () => setText("timeline-readout", "");
  canvas.addEventListener("wheel", turnWheel, { passive: false });
  scroller.onscroll = resize;
  new ResizeObserver(() => requestAnimationFrame(resize)).observe(scroller);
  watchRun([], () => (levels = null));
  watchRun(["run", "span", "reading", "online"], resize);
  watchRun(["task"], loadLevels);
  watchRun(["selected"], revealSelected);
  watchRun(["frame"], keepPlayheadInSight);
  watchRun(["frame"], placePlayhead);
  watchRun(["selected", "range", "workings", "theme"], redraw);
  watchRun(["shown"], () => state.workings && redraw());
}
