// Drawing a scale and zones on the present frame. Each change is saved with the run at once.

import { getJson, inRun, post } from "./api.js";
import { $, element, freshContext, icon, placeIn, setText } from "./dom.js";
import { state } from "./store.js";

const GRIP = 9; // screen pixels
const SCALE_COLOUR = "#ffd23f";
const ZONE_COLOUR = "#4de1ff";
const FIELDS = ["length", "width", "height"];

const distance = ([x, y], [u, v]) => Math.hypot(x - u, y - v);
const rectangle = ([x, y], [u, v]) => [[x, y], [u, y], [u, v], [x, v]];

const TOOLS = {
  points: { clicks: 2, hint: "Click both ends of something whose length you know." },
  corners: { clicks: 4, hint: "Click the floor's four corners in order. The first side is its width." },
  rectangle: {
    clicks: 2,
    hint: "Click two opposite corners.",
    zone: ([a, b]) => ({ polygon: rectangle(a, b) }),
  },
  circle: {
    clicks: 2,
    hint: "Click its centre, and then its edge.",
    zone: ([centre, edge]) => ({ centre, radius: distance(centre, edge) }),
  },
  polygon: {
    clicks: Infinity,
    hint: "Click each corner, and then the first again.",
    zone: (polygon) => ({ polygon }),
  },
};

let saved = { arena: {}, outlines: {} }; // as the server has it
let marks = null; // the scale's { points } or { corners }, which may still lack their lengths
let zones = new Map();
let tool = null;
let clicks = [];
let dragged = null; // a point of `marks` or of a zone
let queue = Promise.resolve();
let onSaved = () => {};

const zoom = () => $("arena-picture").clientWidth / state.run.size[0];
const scalePoints = () => marks?.points ?? marks?.corners ?? [];
const fieldsNeeded = () => (marks?.points ? ["length"] : marks ? ["width", "height"] : []);
const isInPixels = (zone) => (zone.unit ?? "px") === "px";

function pointOf(event) {
  const place = placeIn($("arena-picture"), event);
  return place.map((value) => Math.round((10 * value) / zoom()) / 10);
}

/** The scale as it is drawn and typed; or null while a part is missing. */
function typedScale() {
  const lengths = fieldsNeeded().map((name) => [name, $(`arena-${name}`).valueAsNumber]);
  const unit = $("arena-unit").value.trim();
  if (!marks || !unit || lengths.some(([, value]) => Number.isNaN(value))) return null;
  return { ...marks, ...Object.fromEntries(lengths), unit };
}

export async function loadArena() {
  saved = await getJson(inRun("arena"));
  const { scale, zones: named = {} } = structuredClone(saved.arena);
  marks = scale ? (scale.points ? { points: scale.points } : { corners: scale.corners }) : null;
  zones = new Map(Object.entries(named));
  for (const name of FIELDS) $(`arena-${name}`).value = scale?.[name] ?? "";
  $("arena-unit").value = scale?.unit ?? "cm";
  choose(null);
  return saved;
}

/** A scale that is still being typed leaves the saved one in place. */
function save() {
  const scale = typedScale() ?? (marks && saved.arena.scale);
  const body = structuredClone({ scale, zones: Object.fromEntries(zones) });
  show();
  queue = queue.then(async () => {
    try {
      await post(inRun("arena"), body);
      saved = await getJson(inRun("arena"));
      setText("arena-error", "");
      onSaved();
    } catch (error) {
      setText("arena-error", `Not saved. ${error.message}`);
      zones = new Map(Object.entries(structuredClone(saved.arena.zones ?? {})));
    }
    show();
  });
}

/** Zones stay where they are on the picture, whatever becomes of the scale. */
function saveScale() {
  for (const [name, zone] of zones) {
    if (!isInPixels(zone) && saved.outlines[name]) zones.set(name, { polygon: saved.outlines[name] });
  }
  save();
}

function choose(name) {
  [tool, clicks] = [name, []];
  show();
}

function finish() {
  const [name, points] = [tool, clicks];
  if (TOOLS[name].zone) {
    let number = 1;
    while (zones.has(`zone ${number}`)) number++;
    zones.set(`zone ${number}`, TOOLS[name].zone(points));
    choose(null);
    return save();
  }
  marks = { [name]: points };
  choose(null);
  $(`arena-${fieldsNeeded()[0]}`).focus();
  if (typedScale()) saveScale();
}

/** The middle half of each side, as is usual for an open field. */
function addCentre() {
  const { width, height, unit } = typedScale();
  const polygon = rectangle([width / 4, height / 4], [(3 * width) / 4, (3 * height) / 4]);
  zones.set("centre", { polygon, unit });
  save();
}

function press(event) {
  if (event.button) return;
  event.preventDefault(); // or the click would take the focus from the field that comes next
  const point = pointOf(event);
  const isNear = (other) => distance(point, other) * zoom() < GRIP;
  if (!tool) {
    dragged = handles().find(isNear);
    if (dragged) event.target.setPointerCapture(event.pointerId);
  } else if (tool === "polygon" && clicks.length > 2 && isNear(clicks[0])) finish();
  else if (clicks.push(point) === TOOLS[tool].clicks) finish();
  else draw();
}

function handles() {
  const own = [...zones.values()].filter(isInPixels);
  return [...scalePoints(), ...own.flatMap((zone) => zone.polygon ?? [zone.centre])];
}

function move(event) {
  if (dragged) dragged.splice(0, 2, ...pointOf(event));
  if (dragged || tool) draw(pointOf(event));
}

function release() {
  if (dragged) (scalePoints().includes(dragged) ? saveScale : save)();
  dragged = null;
}

function draw(pointer) {
  const context = freshContext($("arena-picture"));
  const onScreen = (point) => point.map((value) => value * zoom());
  if (state.shown) context.drawImage(state.shown.picture, 0, 0, ...onScreen(state.run.size));
  Object.assign(context, { lineWidth: 2, shadowColor: "black", shadowBlur: 3, textAlign: "center" });
  const outline = ({ polygon, centre, radius }, colour, label, grips = polygon ?? [centre]) => {
    context.strokeStyle = context.fillStyle = colour;
    context.beginPath();
    if (polygon) for (const point of polygon) context.lineTo(...onScreen(point));
    else context.arc(...onScreen(centre), radius * zoom(), 0, 2 * Math.PI);
    context.closePath();
    context.stroke();
    for (const [x, y] of grips.map(onScreen)) context.fillRect(x - 3, y - 3, 6, 6);
    const points = (polygon ?? [centre]).map(onScreen);
    const [x, y] = [0, 1].map((k) => points.reduce((sum, p) => sum + p[k], 0) / points.length);
    if (label) context.fillText(label, x, y - 12);
  };
  if (marks) outline({ polygon: scalePoints() }, SCALE_COLOUR);
  if (marks) outline({ polygon: scalePoints().slice(0, 2) }, SCALE_COLOUR, fieldsNeeded()[0]);
  for (const [name, zone] of zones) {
    if (isInPixels(zone)) outline(zone, ZONE_COLOUR, name);
    else outline({ polygon: saved.outlines[name] ?? [] }, ZONE_COLOUR, name, []);
  }
  if (!clicks.length) return;
  const points = [...clicks, pointer ?? clicks.at(-1)];
  outline(TOOLS[tool].zone?.(points) ?? { polygon: points }, "white", "", clicks);
}

function rename(before, field) {
  const after = field.value.trim();
  if (!after || zones.has(after)) {
    if (after !== before) setText("arena-error", "Each zone needs a name of its own.");
    field.value = before;
    return;
  }
  zones = new Map([...zones].map(([name, zone]) => [name === before ? after : name, zone]));
  save();
}

function zoneRow(name) {
  const field = element("input", { value: name, maxLength: 100, ariaLabel: "The zone's name" });
  field.onchange = () => rename(name, field);
  const remove = element("button", { className: "bare small", ariaLabel: `Delete ${name}` }, icon("trash"));
  remove.onclick = () => zones.delete(name) && save();
  return element("li", { className: "row" }, field, remove);
}

let listed = "";

function show() {
  for (const button of $("measure").querySelectorAll("[data-tool]")) {
    button.ariaPressed = button.dataset.tool === tool;
  }
  for (const name of FIELDS) $(`arena-${name}`).parentNode.hidden = !fieldsNeeded().includes(name);
  $("arena-lengths").hidden = !marks;
  $("arena-centre").disabled = !typedScale()?.corners;
  const idle = marks && !typedScale() ? "Type its real size." : "Drag a point to move it.";
  setText("arena-hint", TOOLS[tool]?.hint ?? (marks || zones.size ? idle : "Draw a scale, or a zone."));
  // Made again only when it changes, so that a name that is being typed stays.
  if (listed !== (listed = JSON.stringify([...zones.keys()]))) {
    $("arena-zones").replaceChildren(...[...zones.keys()].map(zoneRow));
  }
  const [width, height] = state.run.size;
  $("arena-picture").style.aspectRatio = `${width} / ${height}`;
  $("arena-picture").style.width = `min(100%, ${(62 * width) / height}dvh)`;
  draw();
}

/** `changed` is called after each change that the server has taken. */
export function startArena(changed) {
  onSaved = changed;
  const picture = $("arena-picture");
  Object.assign(picture, { onpointerdown: press, onpointermove: move, onpointerup: release });
  new ResizeObserver(() => $("measure").open && draw()).observe(picture);
  for (const button of $("measure").querySelectorAll("[data-tool]")) {
    button.onclick = () => choose(tool === button.dataset.tool ? null : button.dataset.tool);
  }
  $("arena-lengths").oninput = show;
  $("arena-lengths").onchange = () => typedScale() && saveScale();
  $("arena-centre").onclick = addCentre;
  $("arena-unscale").onclick = () => {
    marks = null;
    saveScale();
  };
  $("measure").oncancel = (event) => {
    if (tool) event.preventDefault(); // Esc gives up the shape first
    choose(null);
  };
}
