// Names reach the page through these functions alone, and always as text.

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// Five digits, but never fewer than those before the point.
export const number = (value) => String(Math.abs(value) >= 1e5 ? Math.round(value) : Number(value.toPrecision(5)));

// A station's clock has no zone. Its times are handled as if in UTC, so the browser's zone plays no part.
export const milliseconds = (stamp) => Date.parse(`${stamp}Z`);
export const stamp = (time) => new Date(time).toISOString().slice(0, 19);
export const clock = (time) => stamp(time).replace("T", " ").replace(/:00$/, "");

export function ago(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.max(0, Math.floor(seconds / size))} ${unit} ago`;
}
