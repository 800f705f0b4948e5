// The pointer on the picture: boxes, points, picking an object, zooming and panning.

import { $, placeIn, setText, wheelPixels } from "./dom.js";
import { edit, mark, select } from "./edits.js";
import { clamp, percent } from "./format.js";
import { hold } from "./player.js";
import { POINT_RADIUS, labelAt, showDragged } from "./stage.js";
import { state, watchRun } from "./store.js";
import { drag, toScreen, toSource, zoom } from "./viewport.js";

const CLICK_REACH = 4; // screen pixels that a click may wander
const HINT_ROOM = 70; // the hint gives way to a pointer this near the bottom
const [MIDDLE, RIGHT] = [1, 2];
let gesture = null;
let pointer = null; // where it hovers

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const isInside = (point) => point.every((value, k) => value >= 0 && value < state.run.size[k]);

function begin(event) {
  if (!state.shown || gesture) return;
  event.preventDefault();
  document.activeElement.blur();
  const at = placeIn($("picture"), event);
  const pans = event.button === MIDDLE || event.shiftKey || state.tool === "pan";
  const negative = event.button === RIGHT || event.altKey || state.tool === "exclude";
  if (!pans) hold();
  gesture = { at, point: toSource(at), frame: state.shown.frame, pans, negative, isDrag: false };
  $("picture").setPointerCapture(event.pointerId);
}

function move(event) {
  pointer = placeIn($("picture"), event);
  if (gesture) {
    gesture.isDrag ||= distance(pointer, gesture.at) > CLICK_REACH;
    if (gesture.pans) drag(gesture.point, pointer);
    else if (gesture.isDrag && !gesture.negative) showDragged(draggedBox());
  }
  showPointer();
}

function finish(event) {
  if (!gesture) return;
  move(event);
  const { frame, isDrag, pans, negative } = gesture;
  if (!pans && !isDrag) click(gesture);
  const box = isDrag && !pans && !negative && draggedBox();
  if (box) mark({ kind: "box", frame, box });
  abandonGesture();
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
  const [existing, name] = [pointAt(at), labelAt(at)];
  if (existing) edit({ kind: "remove point", frame, point: existing });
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

function showPointer() {
  if (!state.view) return;
  const point = pointer && toSource(pointer);
  const box = gesture?.isDrag && !gesture.pans && pointer && draggedBox();
  const facts = [
    box ? `${box[2]} × ${box[3]}` : point && isInside(point) && point.map(Math.floor).join(", "),
    !state.view.isFit && percent(state.view.scale),
  ];
  setText("readout", facts.filter(Boolean).join("  ·  "));
  $("hint").classList.toggle("aside", pointer?.[1] > $("picture").clientHeight - HINT_ROOM);
  const picks = pointer && !gesture && (pointAt(pointer) || labelAt(pointer));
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
  canvas.onpointercancel = abandonGesture;
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerleave = () => {
    pointer = null;
    showPointer();
  };
  canvas.addEventListener("wheel", turnWheel, { passive: false });
  watchRun(["view", "tool"], showPointer);
}
