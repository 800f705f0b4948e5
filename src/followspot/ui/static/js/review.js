// The spans that a person should look at, riskiest first: going through them, and ticking them off.

import { $, element, setText, text, toast, whenChanged } from "./dom.js";
import { select, send } from "./edits.js";
import { frameSpan, legible, percent, sentence } from "./format.js";
import { seek } from "./player.js";
import { isBusy, objectNamed, openSpans, state, watchRun } from "./store.js";

// The spans that were gone to, the latest last. They are kept by what they are and not by their
// place in the list, which changes with each correction.
let visited = [];

const coloursOf = (span) => span.objects.map((name) => objectNamed(name)?.colour ?? "#808080");
const idOf = (span) => [span.kind, span.start, ...coloursOf(span)].join();
const spanOf = (id) => id && state.run.review.find((span) => idOf(span) === id);
export const kindOf = (span) => sentence(`${span.kind} `).trim();

const showList = whenChanged((spans) => $("review").replaceChildren(...spans.map(makeRow)));

function makeRow(span) {
  const dots = (span.colours.length ? span.colours : [""]).map((colour) => {
    const dot = text("dot", "");
    dot.style.background = colour;
    return dot;
  });
  const frames = frameSpan(span.start, span.stop - 1);
  const button = element(
    "button",
    { onclick: () => visit(span), title: `Risk ${percent(span.risk)}: ${span.reason}` },
    ...dots,
    text("clipped kind", kindOf(span)),
    text("quiet clipped", span.objects.join(", ")),
    text("quiet figures", frames),
    text("risk figures", percent(span.risk)),
  );
  const box = element("input", { type: "checkbox", checked: span.checked, title: "Tick off (C)" });
  box.ariaLabel = `Tick off: ${span.kind}, ${frames}`;
  box.onchange = async () => {
    box.blur();
    if (!(await tick(span, box.checked))) box.checked = span.checked;
  };
  return element("li", { className: span.checked ? "checked" : "" }, box, button);
}

const tick = ({ kind, start, objects }, checked) => send("tick", { kind, start, objects, checked });

export function tickCurrent() {
  const span = currentSpan();
  tick(span, !span.checked);
}

function visit(span) {
  const { start, objects } = span;
  visited = [...visited.filter((id) => id !== idOf(span)), idOf(span)];
  seek(start);
  if (!objects.includes(state.selected) && objectNamed(objects[0])) select(objects[0]);
  showCurrent()?.scrollIntoView({ block: "nearest" });
}

export function visitNext() {
  const seen = new Set(visited);
  const next = openSpans().find((span) => !seen.has(idOf(span)));
  if (next) return visit(next);
  toast("You have seen them all. Back at the riskiest that is not ticked off.");
  visited = [];
  visit(openSpans()[0]);
}

export function visitPrevious() {
  if (spanOf(visited.at(-1))?.start === state.frame) visited.pop();
  visited = visited.filter(spanOf);
  visit(spanOf(visited.at(-1)) ?? openSpans()[0]);
}

/** Several may hold the playhead: then the one gone to last, or else the riskiest open one. */
export function currentSpan() {
  const holds = (span) => span && span.start <= state.frame && state.frame < span.stop;
  return [spanOf(visited.at(-1)), ...openSpans(), ...state.run.review].find(holds);
}

/** Gives its row. */
function showCurrent() {
  const row = $("review").children[state.run.review.indexOf(currentSpan())];
  $("review").querySelector("[aria-current]")?.removeAttribute("aria-current");
  row?.setAttribute("aria-current", "true");
  return row;
}

function showEmptiness() {
  const { review, reviewed, objects } = state.run;
  const isDone = reviewed && objects.some((object) => object.prompts.length);
  $("no-review").hidden = review.length > 0;
  if (isBusy("tracking")) setText("no-review", "Spans are listed when tracking stops.");
  else if (isDone) setText("no-review", "Nothing was flagged.");
  else setText("no-review", "Where an object hides, jumps or meets another, it is listed here.");
}

export function startReview() {
  watchRun([], () => (visited = []));
  watchRun(["run", "theme"], () => {
    const { review } = state.run;
    const shades = (span) => coloursOf(span).map((colour) => legible(colour, state.theme));
    showList(review.map((span) => ({ ...span, colours: shades(span) })));
    setText("review-count", review.length ? String(openSpans().length) : "");
  });
  watchRun(["run", "frame", "theme"], showCurrent);
  watchRun(["run", "task"], showEmptiness);
}
