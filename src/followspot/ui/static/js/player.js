// Moving the playhead: seeking, playing, and going along with the tracker.

import { $, setIcon, setText, toast } from "./dom.js";
import { clamp, clock, frameSpan } from "./format.js";
import { state, update, watchRun } from "./store.js";

const MAX_SPEED = 8;
const MAX_SKIP = 4; // frames, at normal speed: a slow machine plays slower rather than in leaps
let anchor; // a moment, and the video's time at that moment
let request;

const within = (frame) => clamp(frame, 0, state.run.count - 1);

export function seek(frame) {
  update({ frame: within(frame), playing: 0, following: false });
}

/** Stop on the frame that is on the screen. */
export const hold = () => seek(state.shown?.frame ?? state.frame);

export function play(speed) {
  const isAtEnd = speed > 0 && state.frame === state.run.count - 1;
  update({ playing: speed, following: false, frame: isAtEnd ? 0 : state.frame });
  anchor = { at: performance.now(), time: state.times[state.frame] };
  cancelAnimationFrame(request);
  request = requestAnimationFrame(advance);
}

export const togglePlay = () => (state.playing ? hold() : play(Number($("speed").value)));

/** J and L: each further press doubles the speed. */
export function shuttle(sign) {
  const faster = clamp(2 * state.playing, -MAX_SPEED, MAX_SPEED);
  play(Math.sign(state.playing) === sign ? faster : sign * Number($("speed").value));
}

function advance() {
  const { playing, frame, shown } = state;
  if (!playing) return;
  request = requestAnimationFrame(advance);
  if (shown?.frame !== frame) return;
  if (within(frame + Math.sign(playing)) === frame) return hold();
  const now = performance.now();
  const due = frameAt(anchor.time + (playing * (now - anchor.at)) / 1000);
  const reach = Math.ceil(MAX_SKIP * Math.abs(playing));
  const next = clamp(due, frame - reach, frame + reach);
  if (next !== due) anchor = { at: now, time: state.times[next] };
  update({ frame: next });
}

/** The frame that is on at that time. Frames need not be evenly spaced. */
function frameAt(seconds) {
  let [low, high] = [0, state.times.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (state.times[middle] <= seconds) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Go to the nearest of these frames in a direction. */
export function seekAmong(frames, sign) {
  const beyond = frames.filter((frame) => sign * (frame - state.frame) > 0);
  if (beyond.length) seek(beyond.reduce((a, b) => (sign * (a - b) < 0 ? a : b)));
}

export function setRangeEdge(edge) {
  const { frame, range, run } = state;
  const first = edge === "first" ? frame : range?.first <= frame ? range.first : 0;
  const last = edge === "last" ? frame : range?.last >= frame ? range.last : run.count - 1;
  update({ range: { first, last } });
}

/** The frame whose time is shown as this one, which is rounded; or else the one on at that time. */
function frameShownAs(seconds) {
  const frame = frameAt(seconds);
  const isShownSo = (other) => Number(state.times[other]?.toFixed(2)) === Number(seconds.toFixed(2));
  return [frame, frame + 1].find(isShownSo) ?? frame;
}

/** In a frame number a comma parts thousands, and in a time it is the decimal sign. */
function goToTyped() {
  const typed = $("frame").value.replace(/\s/g, "");
  if (/^(\d+|\d{1,3}(,\d{3})+)$/.test(typed)) seek(Number(typed.replaceAll(",", "")));
  else if (/^(\d+:)+\d+([.,]\d*)?$/.test(typed)) {
    const parts = typed.replace(",", ".").split(":");
    seek(frameShownAs(parts.reduce((sum, part) => 60 * sum + Number(part), 0)));
  } else toast("Type a frame number, or a time such as 1:30.", true);
  $("frame").blur();
}

function showTransport() {
  const { frame, run, range } = state;
  if (document.activeElement !== $("frame")) $("frame").value = frame;
  setText("position", `/ ${run.count - 1}\u2003${clock(state.times[frame], 2)}`);
  setIcon($("play"), state.playing ? "pause" : "play");
  $("range").hidden = !range;
  setText("range-text", range ? `Range ${frameSpan(range.first, range.last)}` : "");
}

export function startPlayer() {
  watchRun(["frame", "playing", "range"], showTransport);
  watchRun(["task", "following"], () => {
    const frame = state.task?.frame;
    if (state.following && Number.isInteger(frame)) update({ frame });
  });
  $("frame").onfocus = () => $("frame").select();
  $("frame").onblur = showTransport;
  $("frame").onkeydown = ({ key }) => {
    if (key === "Enter") goToTyped();
    if (key === "Escape") $("frame").blur();
  };
  $("speed").onchange = () => {
    $("speed").blur();
    if (state.playing) play(Math.sign(state.playing) * Number($("speed").value));
  };
}
