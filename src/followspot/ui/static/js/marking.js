// The pointer on the picture: boxes, points, picking an object, zooming and panning.

import { inRun, post } from "./api.js";
import { $, placeIn, setText, toast, wheelPixels } from "./dom.js";
import { edit, mark, select } from "./edits.js";
import { toggleFind } from "./finds.js";
import { clamp, percent } from "./format.js";
import { hold } from "./player.js";
import { POINT_RADIUS, findAt, labelAt, showDragged, showHovered } from "./stage.js";
import { isBusy, resultOf, selectedObject, state, watchRun } from "./store.js";
import { drag, toScreen, toSource, zoom } from "./viewport.js";

const CLICK_REACH = { mouse: 10, pen: 12, touch: 16 }; // screen pixels that a click may slip
const HINT_ROOM = 70; // the hint gives way to a pointer this near the bottom
const [MIDDLE, RIGHT] = [1, 2];
const FOCUS_MS = 60;
const AIMING_MS = 250;
let aimedAt = null; // the address of the frame that the pointer is over
let markedOn = null; // and that of the last mark, whose preview must not be kept waiting
let focusedAt = -Infinity;
let gesture = null;
let pointer = null; // where it hovers
const fingers = new Map(); // where each is, by its pointer's id

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const isInside = (point) => point.every((value, k) => value >= 0 && value < state.run.size[k]);

function begin(event) {
  if (!state.shown) return;
  const at = placeIn($("picture"), event);
  if (event.pointerType === "touch") fingers.set(event.pointerId, at);
  if (fingers.size > 1) abandonGesture();
  if (fingers.size > 1 || gesture) return;
  event.preventDefault();
  document.activeElement.blur();
  const pans = event.button === MIDDLE || event.shiftKey || state.tool === "pan";
  const negative = event.button === RIGHT || event.altKey || state.tool === "exclude";
  if (!pans) hold();
  // A click that only brings the window to the front is no correction.
  const focuses = Math.abs(event.timeStamp - focusedAt) < FOCUS_MS;
  gesture = {
    at,
    point: toSource(at),
    frame: state.shown.frame,
    pans,
    negative,
    focuses,
    reach: CLICK_REACH[event.pointerType] ?? CLICK_REACH.mouse,
    isDrag: false,
  };
  $("picture").setPointerCapture(event.pointerId);
}

/** Two fingers zoom and pan: what lay between them stays between them. */
function pinch(id, at) {
  const middle = ([a, b]) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
  const before = [...fingers.values()];
  fingers.set(id, at);
  const now = [...fingers.values()];
  if (now.length !== 2) return;
  const point = toSource(middle(before));
  zoom(distance(...now) / Math.max(distance(...before), 1), middle(before));
  drag(point, middle(now));
}

function move(event) {
  pointer = placeIn($("picture"), event);
  if (fingers.has(event.pointerId)) pinch(event.pointerId, pointer);
  if (gesture) {
    gesture.isDrag ||= distance(pointer, gesture.at) > gesture.reach;
    if (gesture.pans) drag(gesture.point, pointer);
    else if (gesture.isDrag && !gesture.negative) showDragged(draggedBox());
  }
  showPointer();
}

function finish(event) {
  fingers.delete(event.pointerId);
  if (!gesture) return;
  move(event);
  const { frame, isDrag, pans, negative } = gesture;
  if (!pans && !isDrag && !gesture.focuses) click(gesture);
  const isTakenBack = distance(pointer, gesture.at) <= gesture.reach;
  const box = !isTakenBack && !pans && !negative && draggedBox();
  if (box) markBox(frame, box);
  abandonGesture();
}

function markBox(frame, box) {
  const old =
    !state.saving && selectedObject()?.prompts.includes(frame) && resultOf(state.selected)?.box;
  const isApart = (k) => box[k] >= old[k] + old[k + 2] || old[k] >= box[k] + box[k + 2];
  if (old && [0, 1].some(isApart)) {
    toast(`That moved “${state.selected}”. To mark another object, undo and press N first.`);
  }
  mark({ kind: "box", frame, box });
}

/** Says whether there was one. */
export function abandonGesture() {
  const had = Boolean(gesture);
  gesture = null;
  showDragged(null);
  showPointer();
  return had;
}

/** In whole source pixels, inside the picture; null if that leaves nothing. */
function draggedBox() {
  const [a, b] = [gesture.point, toSource(pointer)].map((corner) =>
    corner.map((value, k) => clamp(Math.round(value), 0, state.run.size[k])),
  );
  const [w, h] = [Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1])];
  return w && h ? [Math.min(a[0], b[0]), Math.min(a[1], b[1]), w, h] : null;
}

function click({ at, point, frame, negative }) {
  const [existing, name, find] = [pointAt(at), labelAt(at), findAt(at)];
  if (existing) edit({ kind: "remove point", frame, point: existing });
  else if (find !== null) toggleFind(find);
  else if (name && !negative) select(name);
  else if (isInside(point)) {
    mark({ kind: "point", frame, negative, point: point.map((value) => Math.floor(value) + 0.5) });
  }
}

function pointAt(at) {
  const prompt = state.shown?.prompts.find(({ object }) => object === state.selected);
  const points = prompt ? [...prompt.points, ...prompt.negative] : [];
  return points.find((point) => distance(toScreen(point), at) <= POINT_RADIUS);
}

/** While a person aims a first mark, the server does the work that any click there will need. */
function expectClick() {
  const place = () => {
    const isFree = state.model.state === "ready" && !state.playing && !isBusy("tracking");
    const address = state.shown && inRun(`expect/${state.shown.frame}`);
    if (gesture && !gesture.pans) markedOn = address;
    const isAiming = pointer && !gesture && address !== markedOn && !resultOf(state.selected);
    return isFree && isAiming ? address : null;
  };
  const wanted = place();
  if (wanted === aimedAt) return;
  aimedAt = wanted;
  // A failure here is met again, and reported, by the click itself.
  if (wanted) setTimeout(() => place() === wanted && post(wanted).catch(() => {}), AIMING_MS);
}

function showPointer() {
  if (!state.view) return;
  expectClick();
  showHovered(pointer);
  const point = pointer && toSource(pointer);
  const box = gesture?.isDrag && !gesture.pans && pointer && draggedBox();
  const facts = [
    box ? `${box[2]} × ${box[3]}` : point && isInside(point) && point.map(Math.floor).join(", "),
    !state.view.isFit && percent(state.view.scale),
  ];
  setText("readout", facts.filter(Boolean).join("  ·  "));
  $("hint").classList.toggle("aside", pointer?.[1] > $("picture").clientHeight - HINT_ROOM);
  const picks =
    pointer &&
    !gesture &&
    (pointAt(pointer) || labelAt(pointer) || findAt(pointer) !== null);
  const idle = state.tool === "pan" ? "pan" : picks ? "pick" : "mark";
  $("picture").dataset.cursor = gesture?.pans ? "panning" : idle;
}

function turnWheel(event) {
  event.preventDefault();
  const pace = event.ctrlKey ? 0.01 : 0.002; // a pinch comes as small turns with Ctrl
  const factor = Math.exp(clamp(-pace * wheelPixels(event, event.deltaY), -0.5, 0.5));
  if (state.view) zoom(factor, placeIn($("picture"), event));
}

export function startMarking() {
  const canvas = $("picture");
  canvas.onpointerdown = begin;
  canvas.onpointermove = move;
  canvas.onpointerup = finish;
  canvas.onpointercancel = (event) => {
    fingers.delete(event.pointerId);
    abandonGesture();
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerleave = () => {
    pointer = null;
    showPointer();
  };
  addEventListener("focus", (event) => (focusedAt = event.timeStamp));
  canvas.addEventListener("wheel", turnWheel, { passive: false });
  watchRun(["view", "tool"], showPointer);
}
