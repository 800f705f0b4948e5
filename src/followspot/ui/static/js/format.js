// Numbers, times and colours as people read them.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const whole = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

/** With a capital, unless it starts with a file's name or path. */
export const sentence = (message) => message.replace(/^[a-z](?=[a-z]* )/, (a) => a.toUpperCase());

/** 1:05, or 1:01:05; with `decimals`, 1:05.25. */
export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

export function bytes(count) {
  const power = clamp(Math.floor(Math.log10(count) / 3), 1, 4);
  const amount = count / 1000 ** power;
  return `${amount.toFixed(amount < 10 ? 1 : 0)} ${" kMGT"[power]}B`;
}

const channels = (colour) => colour.match(/\w\w/g).map((pair) => parseInt(pair, 16));

/** Of a #rrggbb, from 0 to 1. */
export function lightness(colour) {
  const [red, green, blue] = channels(colour);
  return (0.3 * red + 0.59 * green + 0.11 * blue) / 255;
}

/** The colour, or a greyer one where it would vanish on that theme's ground. */
export function legible(colour, theme) {
  const isLost = theme === "dark" ? lightness(colour) < 0.25 : lightness(colour) > 0.85;
  const greyer = (value) => Math.round(0.3 * value + 0.7 * 128).toString(16);
  return isLost ? `#${channels(colour).map(greyer).join("")}` : colour;
}

export const frameSpan = (first, last) => (first === last ? `${first}` : `${first}–${last}`);
