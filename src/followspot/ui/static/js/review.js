// The spans that a person should look at, and going from one to the next.

import { $, element, setText, text, toast, whenChanged } from "./dom.js";
import { select } from "./edits.js";
import { frameSpan, sentence } from "./format.js";
import { seek } from "./player.js";
import { isBusy, objectNamed, state, watchRun } from "./store.js";

let visited = -1; // several spans may start on one frame, so the frame alone does not say

const isAtVisited = () => state.run.review[visited]?.start === state.frame;
export const kindOf = (span) => sentence(`${span.kind} `).trim();

const showList = whenChanged((spans) => {
  visited = -1;
  $("review").replaceChildren(...spans.map(makeRow));
  setText("review-count", spans.length ? String(spans.length) : "");
});

function makeRow(span, position) {
  const dots = (span.colours.length ? span.colours : [""]).map((colour) => {
    const dot = text("dot", "");
    dot.style.background = colour;
    return dot;
  });
  const button = element(
    "button",
    { onclick: () => visit(position) },
    ...dots,
    kindOf(span),
    text("quiet clipped", span.objects.join(", ")),
    text("quiet figures", frameSpan(span.start, span.stop - 1)),
  );
  return element("li", {}, button);
}

function visit(position) {
  const { start, objects } = state.run.review[position];
  visited = position;
  seek(start);
  if (!objects.includes(state.selected) && objectNamed(objects[0])) select(objects[0]);
  showCurrent();
  $("review").children[position].scrollIntoView({ block: "nearest" });
}

export function visitNext(sign) {
  const spans = state.run.review;
  const isBeyond = (span) => sign * (span.start - state.frame) > 0;
  const nearest = sign > 0 ? spans.findIndex(isBeyond) : spans.findLastIndex(isBeyond);
  const position = isAtVisited() ? visited + sign : nearest;
  if (spans[position]) return visit(position);
  if (visited >= 0) toast(sign > 0 ? "Back at the first span" : "Back at the last span");
  visit(sign > 0 ? 0 : spans.length - 1);
}

function showCurrent() {
  const { frame, run } = state;
  const holds = (span) => span.start <= frame && frame < span.stop;
  const position = isAtVisited() ? visited : run.review.findLastIndex(holds);
  $("review").querySelector("[aria-current]")?.removeAttribute("aria-current");
  $("review").children[position]?.firstChild.setAttribute("aria-current", "true");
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
  watchRun(["run"], () => {
    const coloursOf = (span) => span.objects.map((name) => objectNamed(name)?.colour ?? "");
    showList(state.run.review.map((span) => ({ ...span, colours: coloursOf(span) })));
  });
  watchRun(["run", "frame"], showCurrent);
  watchRun(["run", "task"], showEmptiness);
}
