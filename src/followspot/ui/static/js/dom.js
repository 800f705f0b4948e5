// Building elements. Text only ever goes in as text; the page's policy forbids anything else.

const SVG = "http://www.w3.org/2000/svg";

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const text = (className, content) => element("span", { className }, content);

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  svg.append(document.createElementNS(SVG, "use"));
  setIcon(svg, name);
  return svg;
}

export function setIcon(holder, name) {
  const use = holder.querySelector("use");
  const href = `icons.svg#${name}`;
  if (use.getAttribute("href") !== href) use.setAttribute("href", href);
}

/** Leaves an unchanged text alone, so that screen readers do not repeat it. */
export function setText(id, content) {
  if ($(id).textContent !== content) $(id).textContent = content;
}

/** Gives a function that runs `draw` before the next paint, once however often it is called. */
export function oncePerPaint(draw) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      draw();
    });
  };
}

/** Gives a function that runs `action` only when the data passed to it has changed. */
export function whenChanged(action) {
  let last;
  return (data) => {
    const now = JSON.stringify(data);
    if (now === last) return;
    last = now;
    action(data);
  };
}

/** Gives a function that runs `work`, never twice at once: calls meanwhile make one more run. */
export function oneAtATime(work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}

/** A cleared context that draws in CSS pixels at the screen's full resolution. */
export function freshContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
    Math.round(side * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

/** The text, cut with an ellipsis to fit a width on a canvas. */
export function fitted(context, content, width) {
  const letters = [...content];
  let shown = content;
  while (letters.length > 1 && context.measureText(shown).width > width) {
    letters.length = Math.min(letters.length - 1, 60);
    shown = `${letters.join("")}…`;
  }
  return shown;
}

/** Where a pointer is, from an element's top left corner. */
export function placeIn(target, event) {
  const { left, top } = target.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/** How far a wheel turned, in pixels. */
export const wheelPixels = (event, delta) => delta * (event.deltaMode ? 32 : 1);

let toastTimer;

export function toast(message, failed = false) {
  const box = $("toast");
  box.textContent = message;
  box.classList.toggle("failed", failed);
  box.togglePopover(false); // shown anew, it lies above a dialog that has opened since
  box.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.togglePopover(false), failed ? 7000 : 3000);
}

export async function copy(content) {
  try {
    await navigator.clipboard.writeText(content);
    toast("Copied");
  } catch {
    toast("The browser would not copy it. Select the text and copy it yourself.", true);
  }
}
