// One variable over time, drawn as SVG. A point is [time, value], or [time, value, lower, upper].

import { clock, element, number, stamp } from "./text.js";

const MARGIN = { left: 52, right: 18, top: 8, bottom: 22 };
const MINUTE = 60e3;
const DAY = 1440 * MINUTE;
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((n) => n * MINUTE)
  .concat([1, 2, 4, 7, 14, 28, 56, 91, 182, 365].map((n) => n * DAY));
const GAP = 2.5; // a line breaks where points are this many usual spacings apart

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function valueAxis(points) {
  let [low, high] = [Infinity, -Infinity];
  for (const [, ...values] of points) [low, high] = [Math.min(low, ...values), Math.max(high, ...values)];
  const room = Math.max((high - low) * 0.05, Math.abs(high) * 1e-4) || 1;
  [low, high] = [low - room, high + room];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = [1, 2, 5, 10].map((n) => n * power).find((step) => (high - low) / step <= 6);
  return { low, high, ticks: multiples(step, low, high) };
}

function timeTicks(start, end, width) {
  const least = (end - start) / Math.max(2, width / 90);
  const step = TIME_STEPS.find((step) => step >= least) ?? Math.ceil(least / DAY) * DAY;
  const label = (time) => (time % DAY ? stamp(time).slice(11, 16) : stamp(time).slice(0, 10));
  return multiples(step, start, end).map((time) => [time, label(time)]);
}

function unbroken(points) {
  const spacings = points.slice(1).map(([time], i) => time - points[i][0]);
  const usual = spacings.slice().sort((a, b) => a - b)[(spacings.length - 1) >> 1];
  const runs = [];
  points.forEach((point, i) => (i && spacings[i - 1] <= GAP * usual ? runs.at(-1).push(point) : runs.push([point])));
  return runs;
}

const nearest = (points, time) => points.reduce((a, b) => (Math.abs(b[0] - time) < Math.abs(a[0] - time) ? b : a));

function readout({ measured, estimated, forecast }, time) {
  const [at] = nearest(measured.concat(estimated), time);
  const parts = [clock(at)];
  const value = measured.find(([time]) => time === at);
  if (value) parts.push(`measured ${number(value[1])}`);
  const estimate = estimated.findLast(([time]) => time <= at);
  if (estimate) {
    const [time, predicted, lower, upper] = estimate;
    const when = time === at ? "" : ` for ${clock(time)}`;
    parts.push(`${forecast ? "forecast" : "estimate"}${when} ${number(predicted)} (${number(lower)} to ${number(upper)})`);
  }
  return parts.join(" · ");
}

function plot(svg, chart, start, end) {
  const { width, height } = svg.getBoundingClientRect();
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const { low, high, ticks } = chart.direction
    ? { low: 0, high: 360, ticks: [0, 90, 180, 270, 360] }
    : valueAxis(chart.measured.concat(chart.estimated));
  const x = (time) => left + ((Math.max(time, start) - start) / (end - start)) * (right - left);
  const y = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);
  for (const tick of ticks) {
    svg.append(
      shape("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      shape("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, number(tick)),
    );
  }
  for (const [time, label] of timeTicks(start, end, right - left)) {
    svg.append(shape("line", { class: "grid", x1: x(time), x2: x(time), y1: top, y2: bottom }));
    if (x(time) < width - 3 * label.length) {
      svg.append(shape("text", { x: x(time), y: height - 6, "text-anchor": "middle" }, label));
    }
  }
  const path = (run, column) => run.map((p) => `${x(p[0]).toFixed(1)},${y(p[column]).toFixed(1)}`).join("L");
  const draw = (name, pieces) => pieces.length && svg.append(shape("path", { class: name, d: pieces.join("") }));
  draw("interval", unbroken(chart.estimated).map((run) => `M${path(run, 2)}L${path(run.reverse(), 3)}Z`));
  for (const [name, points] of [["estimate", chart.estimated], ["measured", chart.measured]]) {
    const runs = chart.direction ? points.map((point) => [point]) : unbroken(points);
    draw(name, runs.filter((run) => run.length > 1).map((run) => `M${path(run, 1)}`));
    draw(`${name} dots`, runs.filter((run) => run.length === 1).map((run) => `M${path(run, 1)}h0`));
  }
  return (event) => start + ((event.clientX - svg.getBoundingClientRect().left - left) / (right - left)) * (end - start);
}

// Each chart is { title, direction, measured, estimated, forecast }. A forecast stretches its chart beyond `end`.
export function drawCharts(container, charts, start, end) {
  const figures = charts.map((chart) => {
    const modelled = chart.estimated.length > 0;
    const model = `— ${chart.forecast ? "forecast" : "estimate"}, with its 90 % interval`;
    const keys = (modelled ? ["— measured", model] : []).map((key) => element("span", "key", key));
    const text = element("span", "readout", "No values in this range");
    const svg = shape("svg", { role: "img", "aria-label": chart.title });
    const caption = element("figcaption", "", element("strong", "", chart.title), ...keys, text);
    return { chart, text, svg, figure: element("figure", modelled ? "modelled" : "", caption, svg) };
  });
  container.replaceChildren(...figures.map(({ figure }) => figure));
  for (const { chart, text, svg } of figures) {
    if (!chart.measured.length && !chart.estimated.length) continue;
    const until = Math.max(end, chart.forecast ? (chart.estimated.at(-1)?.[0] ?? end) : end);
    const timeAt = plot(svg, chart, start, until);
    svg.onpointermove = (event) => (text.textContent = readout(chart, timeAt(event)));
    svg.onpointerleave = () => (text.textContent = readout(chart, until));
    svg.onpointerleave();
  }
}
