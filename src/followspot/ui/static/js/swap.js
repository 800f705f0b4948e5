// Swapping two objects' identities over a range of frames.

import { $, setText, toast } from "./dom.js";
import { send } from "./edits.js";
import { frameSpan } from "./format.js";
import { resultOf, state } from "./store.js";

/** The likeliest partner: the object nearest to the selected one on this frame. */
function nearestOther() {
  const [x, y] = resultOf(state.selected)?.box ?? [0, 0];
  const gap = (name) => {
    const box = resultOf(name)?.box;
    return box ? Math.hypot(box[0] - x, box[1] - y) : Number.MAX_VALUE;
  };
  const others = state.run.objects
    .map(({ name }) => name)
    .filter((name) => name !== state.selected);
  return others.sort((a, b) => gap(a) - gap(b))[0];
}

export function openSwap() {
  const { run, range, frame } = state;
  for (const [id, chosen] of [
    ["swap-first", state.selected],
    ["swap-second", nearestOther()],
  ]) {
    $(id).replaceChildren(...run.objects.map(({ name }) => new Option(name, name)));
    $(id).value = chosen;
  }
  Object.assign($("swap-from"), { value: range?.first ?? frame, max: run.count - 1 });
  Object.assign($("swap-to"), { value: range?.last ?? run.count - 1, max: run.count - 1 });
  setText("swap-error", "");
  $("swap").showModal();
}

async function submit(event) {
  event.preventDefault();
  if (state.saving) return; // a second press would swap them back
  const fail = (message) => setText("swap-error", message);
  const [start, last] = [$("swap-from").valueAsNumber, $("swap-to").valueAsNumber];
  if (last < start) return fail("The last frame comes before the first.");
  const stop = last + 1 < state.run.count ? last + 1 : null;
  const change = {
    kind: "swap",
    object: $("swap-first").value,
    other: $("swap-second").value,
    start,
    stop,
  };
  if (!(await send("edit", change, fail))) return;
  $("swap").close();
  toast(`Swapped on frames ${frameSpan(start, last)}.`);
}

export function startSwap() {
  $("swap-form").onsubmit = submit;
}
