// Numbers and times as people read them.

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

export const frameSpan = (first, last) => (first === last ? `${first}` : `${first}–${last}`);
