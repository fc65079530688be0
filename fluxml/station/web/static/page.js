// Asks for the stations every two seconds, and redraws the chosen one when it has been heard from.

import { drawCharts } from "./chart.js";
import { ago, clock, element, milliseconds, number, stamp } from "./text.js";

const POLL = 2000;
const PATIENCE = 60e3;
const COMFORTABLE_POINTS = 10000;
const OLD = 3600e3; // a value this far behind its station's newest shows its time
const $ = (id) => document.getElementById(id);

let stations = [];
let cards = ""; // what the cards show
let asked = ""; // what the charts show, or are about to
let redraw = () => {};

async function get(path, parameters = {}) {
  const address = new URL(`api/${path}?${new URLSearchParams(parameters)}`, location.origin + location.pathname);
  const answer = await fetch(address, { signal: AbortSignal.timeout(PATIENCE) });
  const content = await answer.json();
  if (!answer.ok) throw Object.assign(new Error(content.detail), { final: answer.status < 500 });
  return content;
}

const newest = (station) => Math.max(...station.latest.map(({ time }) => milliseconds(time)));
const title = (station) => (station.simulated ? `${station.name} (simulated)` : station.name);

function chosen() {
  const name = new URLSearchParams(location.hash.slice(1)).get("station");
  return stations.find((station) => station.name === name) ?? stations.find(({ latest }) => latest.length) ?? stations[0];
}

function card(station) {
  const last = newest(station);
  const values = station.latest.map(({ variable, value, unit, time }) => {
    const old = last - milliseconds(time) > OLD;
    const text = `${number(value)} ${unit}${old ? ` (${clock(milliseconds(time))})` : ""}`;
    return element("div", "", element("dt", "", variable), element("dd", old ? "old" : "", text));
  });
  const when = values.length ? [element("span", "note", `Newest reading ${clock(last)}`)] : [];
  const parts = [element("strong", "", title(station)), element("span", "heard"), ...when, element("dl", "", ...values)];
  return Object.assign(element("a", "station", ...parts), { href: `#${new URLSearchParams({ station: station.name })}` });
}

function showStations() {
  const content = JSON.stringify(stations.map(({ name, latest }) => [name, latest]));
  if (content !== cards) $("stations").replaceChildren(...stations.map(card));
  cards = content;
  stations.forEach((station, i) => {
    const node = $("stations").children[i];
    node.setAttribute("aria-current", station === chosen());
    node.querySelector(".heard").textContent = station.last_heard ? `Heard ${ago(station.silent_seconds)}` : "Never heard";
  });
  $("empty").hidden = stations.length > 0;
  document.querySelector("main").hidden = !stations.length;
}

// A "latest" range ends with the minute of the newest reading, so that a replayed past shows too.
function range(station) {
  if ($("span").value) {
    const last = station.latest.length ? newest(station) : Date.now() + station.utc_offset * 3600e3;
    const end = (Math.floor(last / 60e3) + 1) * 60e3;
    for (const [id, time] of [["start", end - 1000 * $("span").value], ["end", end]]) $(id).value = stamp(time).slice(0, 16);
  }
  return [$("start").value, $("end").value];
}

function points(time, ...columns) {
  return time.map((at, i) => [milliseconds(at), ...columns.map((column) => column[i])]).filter(([, value]) => value !== null);
}

function charts(station, series, estimates) {
  const measured = new Map(Object.entries(series.values));
  const all = station.latest.map(({ variable, unit, direction }) => ({
    variable,
    direction,
    title: unit ? `${variable} (${unit})` : variable,
    measured: measured.has(variable) ? points(series.time, measured.get(variable)) : [],
    estimated: [],
  }));
  for (const { variable, beside, time, predicted, lower, upper } of estimates.targets) {
    const place = all.findIndex((chart) => chart.variable === beside);
    const chart = place < 0 ? { title: `${variable}, ${estimates.forecast ? "forecast" : "estimated"}`, measured: [] } : all.splice(place, 1)[0];
    all.unshift({ ...chart, forecast: estimates.forecast, estimated: points(time, predicted, lower, upper) });
  }
  return all;
}

async function showCharts() {
  const station = chosen();
  if (!station) return;
  const [start, end] = range(station);
  const within = { station: station.name, start, end };
  const query = { ...within, step: $("step").value };
  const key = JSON.stringify([query, station.last_heard]);
  if (key === asked) return;
  asked = key;
  $("name").textContent = title(station);
  $("clock").textContent = `Times are UTC${station.utc_offset ? (station.utc_offset > 0 ? "+" : "") + station.utc_offset : ""}.`;
  $("download").href = `api/readings.csv?${new URLSearchParams(query)}`;
  try {
    if (!start || !end) throw Object.assign(new Error("Give both ends of the range."), { final: true });
    const [series, estimates] = await Promise.all([get("series", query), get("estimates", within)]);
    if (key !== asked) return;
    redraw = () => drawCharts($("charts"), charts(station, series, estimates), milliseconds(start), milliseconds(end));
    $("problem").textContent = "";
    $("model").textContent = estimates.note;
  } catch (error) {
    if (key !== asked) return;
    if (!error.final) asked = "";
    redraw = () => $("charts").replaceChildren();
    $("problem").textContent = error.message;
  }
  redraw();
}

async function poll() {
  let lost = false;
  if (!document.hidden) {
    try {
      stations = await get("stations");
    } catch {
      lost = true;
    }
    $("link").textContent = lost ? "The server does not answer; trying again" : "Live";
    $("link").classList.toggle("lost", lost);
    if (!lost) {
      showStations();
      await showCharts();
    }
  }
  setTimeout(poll, POLL);
}

$("span").onchange = () => {
  const enough = (option) => $("span").value / option.value <= COMFORTABLE_POINTS;
  if ($("span").value && Number($("step").value) && !enough($("step"))) $("step").value = [...$("step").options].find(enough).value;
};
$("start").onfocus = $("end").onfocus = () => ($("span").value = "");
$("query").onchange = showCharts;
$("query").onsubmit = (event) => event.preventDefault();
window.onhashchange = () => {
  showStations();
  showCharts();
};
window.onresize = () => redraw();
poll();
