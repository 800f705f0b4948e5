// Draws the timeline: a ruler, and a lane for each object in sight.

import { fitted, freshContext } from "./dom.js";
import { legible } from "./format.js";
import { openSpans, resultOf, state } from "./store.js";

export const GUTTER = 148; // the column of names
export const RULER = 26;
export const [HIDDEN, UNTRACKED] = [0, 255]; // levels; between them lies the confidence
const RIGHT_MARGIN = 16;
const TICK_GAP = 72;
const COLOURS = ["text", "quiet", "line", "edge", "sunken", "accent", "accent-wash", "danger"];

export const laneHeight = () => (state.run.objects.length > 4 ? 22 : 30);
export const trackWidth = (canvas) => Math.max(canvas.clientWidth - GUTTER - RIGHT_MARGIN, 1);
export const confidenceOf = (level) => (level - 1) / 253;

/** The left edge of a frame. */
export function xOf(canvas, frame) {
  const { start, stop } = state.span;
  return GUTTER + ((frame - start) / (stop - start)) * trackWidth(canvas);
}

/** The theme's colours, in a form that a canvas takes. */
function palette(canvas) {
  const resolved = (name) => {
    canvas.style.color = `var(--${name})`;
    return [name, getComputedStyle(canvas).color];
  };
  return Object.fromEntries(COLOURS.map(resolved));
}

function hatching(context, colour) {
  const tile = new OffscreenCanvas(5, 5);
  const pen = tile.getContext("2d");
  pen.fillStyle = colour;
  for (let k = 0; k < 5; k++) pen.fillRect(k, 4 - k, 1, 1);
  return context.createPattern(tile, "repeat");
}

/** `levels` is { start, stop, columns, rows }, with a row of bytes by name; it may lag the span. */
export function drawTimeline(canvas, scrolled, levels) {
  const context = freshContext(canvas);
  const colours = palette(canvas);
  const [width, height] = [trackWidth(canvas), laneHeight()];
  const x = (frame) => xOf(canvas, frame);
  /** Fill the frames start:stop, at least `least` pixels wide. */
  const bar = (style, start, stop, top, tall, least = 0) => {
    const [left, right] = [Math.max(x(start), GUTTER), Math.min(x(stop), GUTTER + width)];
    context.fillStyle = style;
    if (right > left) context.fillRect(left, top, Math.max(right - left, least), tall);
  };
  const pen = { context, colours, x, bar, width, hatch: hatching(context, colours.quiet) };

  state.run.objects.forEach((planned, row) => {
    const object = { ...planned, colour: legible(planned.colour, state.theme) };
    const top = RULER + row * height - scrolled;
    if (top + height <= RULER || top >= canvas.clientHeight) return;
    drawName(pen, object, top, height);
    drawLevels(pen, object, levels, top + 3, height - 9);
    drawEvents(pen, object, top + 3, height - 9);
  });
  if (!state.run.objects.length) {
    context.fillStyle = colours.quiet;
    context.fillText("Each object gets a lane here.", GUTTER + width / 2 - 80, RULER + height);
  }
  drawRuler(pen);
  const { run, range } = state;
  bar(pen.hatch, 0, run.start, 0, RULER);
  bar(pen.hatch, run.stop, run.count, 0, RULER);
  context.globalAlpha = 0.2;
  if (range) bar(colours.accent, range.first, range.last + 1, 0, canvas.clientHeight, 2);
}

function drawName({ context, colours }, object, top, height) {
  const isSelected = object.name === state.selected;
  context.fillStyle = colours["accent-wash"];
  if (isSelected) context.fillRect(0, top, context.canvas.clientWidth, height);
  context.fillStyle = object.colour;
  context.beginPath();
  context.roundRect(16, top + height / 2 - 5, 10, 10, 3);
  context.fill();
  context.fillStyle = isSelected ? colours.text : colours.quiet;
  context.fillText(fitted(context, object.name, GUTTER - 46), 34, top + height / 2 + 0.5);
}

function drawLevels({ context, colours, x, bar, hatch, width }, object, levels, top, height) {
  const row = levels?.rows.get(object.name);
  for (const { start, stop } of object.pending) bar(`${object.colour}18`, start, stop, top, height);
  context.strokeStyle = object.colour;
  context.lineWidth = 2;
  context.setLineDash([4, 4]);
  context.beginPath();
  for (const { start, stop } of object.pending) {
    const [left, right] = [Math.max(x(start), GUTTER), Math.min(x(stop), GUTTER + width)];
    if (right <= left) continue;
    context.moveTo(left, top + height / 2);
    context.lineTo(right, top + height / 2);
  }
  context.stroke();
  context.setLineDash([]);
  if (!row) return;

  const edge = (column) => {
    const left = x(levels.start + (column / levels.columns) * (levels.stop - levels.start));
    return Math.round(Math.min(Math.max(left, GUTTER), GUTTER + width));
  };
  const [tracked, hidden, seen, sure] = Array.from({ length: 4 }, () => new Path2D());
  for (let column = 0, next = 1; column < row.length; column = next++) {
    const level = row[column];
    while (row[next] === level) next++;
    if (level === UNTRACKED) continue;
    const [left, wide] = [edge(column), edge(next) - edge(column)];
    tracked.rect(left, top, wide, height);
    (level === HIDDEN ? hidden : seen).rect(left, top, wide, height);
    if (level !== HIDDEN) sure.rect(left, top + height, wide, -height * confidenceOf(level));
  }
  const ground = object.name === state.selected ? colours["accent-wash"] : colours.sunken;
  const layers = [
    [tracked, ground],
    [hidden, hatch],
    [seen, `${object.colour}40`],
    [sure, object.colour],
  ];
  for (const [path, style] of layers) {
    context.fillStyle = style;
    context.fill(path);
  }
}

function drawEvents({ context, colours, x, bar }, object, top, height) {
  const { span } = state;
  for (const { start, stop, objects } of openSpans()) {
    if (objects.includes(object.name)) bar(colours.danger, start, stop, top + height + 1, 3, 3);
  }
  const middles = (frames) =>
    frames
      .filter((frame) => frame >= span.start && frame < span.stop)
      .map((frame) => x(frame + 0.5));
  // A swap is a bracket over its frames.
  for (const { start, stop } of object.swaps) {
    bar(colours.text, start, stop, top - 2, 2);
    for (const edge of [start, stop].filter((frame) => frame >= span.start && frame <= span.stop)) {
      context.fillRect(x(edge) - 1, top - 2, 2, height / 2 + 2);
    }
  }
  context.fillStyle = colours.text;
  context.strokeStyle = colours.sunken;
  context.lineWidth = 1.5;
  const y = top + height / 2;
  context.beginPath();
  if (state.workings && object.name === state.selected) {
    for (const middle of middles(resultOf(object.name)?.memories ?? [])) {
      context.moveTo(middle + 3.5, y);
      context.arc(middle, y, 3.5, 0, 2 * Math.PI);
    }
  }
  for (const middle of middles(object.ends)) context.rect(middle - 2, top - 1, 4, height + 2);
  context.fill();
  context.stroke();
  context.beginPath();
  for (const middle of middles(object.prompts)) {
    context.moveTo(middle - 7, y);
    [
      [0, -7],
      [7, 0],
      [0, 7],
    ].forEach(([dx, dy]) => context.lineTo(middle + dx, y + dy));
    context.closePath();
  }
  context.fill();
  context.stroke();
}

function drawRuler({ context, colours, x, bar, width }) {
  const { start, stop } = state.span;
  const least = Math.max(((stop - start) * TICK_GAP) / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  context.fillStyle = colours.sunken;
  context.fillRect(0, 0, context.canvas.clientWidth, RULER);
  context.fillStyle = colours.line;
  context.fillRect(0, RULER - 1, context.canvas.clientWidth, 1);
  context.font = context.font.replace("12px", "11px");
  for (let frame = Math.ceil(start / step) * step; x(frame + 0.5) < GUTTER + width - 24; frame += step) {
    const left = Math.round(x(frame + 0.5));
    context.fillStyle = colours.edge;
    context.fillRect(left, 7, 1, RULER - 7);
    context.fillStyle = colours.quiet;
    context.fillText(frame, left + 6, 13);
  }
  for (const span of openSpans()) bar(colours.danger, span.start, span.stop, RULER - 4, 3, 3);
}
