// Asks for the stations every two seconds, and redraws the chosen one when it has been heard from.

import { drawCharts } from "./chart.js";
import { ago, clock, element, milliseconds, number, stamp } from "./text.js";

const POLL = 2000;
const SLOW = 3000; // a server that takes longer to answer is not called live
const PATIENCE = 60e3;
const COMFORTABLE_POINTS = 10000;
const CARD_VALUES = 6;
const OLD = 3600e3; // a value this far behind its station's newest shows its time
const CHOICES = ["span", "start", "end", "step"];
const $ = (id) => document.getElementById(id);

let stations = [];
let started = ""; // when the server was
let cards = ""; // what the cards show
let view = ""; // the station and the choices that the charts belong to
let asked = ""; // what the charts show, or are about to
let busy = false; // whether they wait for an answer
let loading = false; // whether they are empty meanwhile
let trouble = "";
let redraw = () => {};

async function get(path, parameters = {}) {
  const address = new URL(`api/${path}?${new URLSearchParams(parameters)}`, location.origin + location.pathname);
  const answer = await fetch(address, { signal: AbortSignal.timeout(PATIENCE) });
  const content = await answer.json();
  if (!answer.ok) throw Object.assign(new Error(content.detail), { final: answer.status < 500, status: answer.status });
  started = answer.headers.get("X-Started") ?? started;
  return content;
}

// The address holds the station and the choices, so that a reload or a link keeps them.
const fromAddress = () => new URLSearchParams(location.hash.slice(1));

function addressOf(name) {
  const kept = $("span").value ? ["span", "step"] : CHOICES;
  return `#${new URLSearchParams([["station", name], ...kept.map((id) => [id, $(id).value])])}`;
}

function restoreChoices() {
  for (const [id, value] of fromAddress()) if (CHOICES.includes(id)) $(id).value = value;
  if (!$("step").value) $("step").value = "300";
}

const newest = (station) => Math.max(...station.latest.map(({ time }) => milliseconds(time)));
const title = (station) => (station.simulated ? `${station.name} (simulated)` : station.name);

function chosen() {
  const name = fromAddress().get("station");
  return stations.find((station) => station.name === name) ?? stations.find(({ latest }) => latest.length) ?? stations[0];
}

function card(station) {
  const last = newest(station);
  const values = station.latest.slice(0, CARD_VALUES).map(({ variable, value, unit, time }) => {
    const old = last - milliseconds(time) > OLD;
    const text = `${number(value)} ${unit}${old ? ` (${clock(milliseconds(time))})` : ""}`;
    return element("div", "", element("dt", "", variable), element("dd", old ? "old" : "", text));
  });
  const more = station.latest.length > CARD_VALUES ? ` · ${station.latest.length} variables` : "";
  const when = values.length ? [element("span", "note", `Newest ${clock(last)}${more}`)] : [];
  return element("a", "station", element("strong", "", title(station)), element("span", "heard"), ...when, element("dl", "", ...values));
}

function showStations() {
  const content = JSON.stringify(stations.map(({ name, latest }) => [name, latest]));
  if (content !== cards) $("stations").replaceChildren(...stations.map(card));
  cards = content;
  stations.forEach((station, i) => {
    const node = $("stations").children[i];
    node.href = addressOf(station.name);
    node.setAttribute("aria-current", station === chosen());
    node.querySelector(".heard").textContent = station.last_heard ? `Heard ${ago(station.silent_seconds)}` : "Never heard";
  });
  $("empty").hidden = stations.length > 0;
  document.querySelector("main").hidden = !stations.length;
}

// A "latest" range ends with the step of the newest reading, so that a replayed past shows too.
function range(station) {
  if (!$("span").value) return [$("start").value, $("end").value];
  const last = station.latest.length ? newest(station) : Date.now() + station.utc_offset * 3600e3;
  const step = 1000 * Math.max(60, $("step").value);
  const end = (Math.floor(last / step) + 1) * step;
  const ends = [end - Math.max(1000 * $("span").value, step), end].map((time) => stamp(time).slice(0, 16));
  ["start", "end"].forEach((id, i) => $(id) === document.activeElement || ($(id).value = ends[i]));
  return ends;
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

function clearCharts(text) {
  redraw = () => {};
  $("charts").replaceChildren(text);
  $("model").textContent = "";
}

async function showCharts() {
  const station = chosen();
  if (!station) return;
  const changed = view !== addressOf(station.name);
  const [start, end] = range(station);
  const query = { station: station.name, start, end, step: $("step").value };
  const key = JSON.stringify([query, station.last_heard, started]);
  if (key === asked || (busy && !changed)) return;
  [view, asked, busy] = [addressOf(station.name), key, true];
  if (changed) {
    loading = true;
    clearCharts("Loading…");
    showLink();
  }
  $("name").textContent = title(station);
  $("clock").textContent = `Times are UTC${station.utc_offset ? (station.utc_offset > 0 ? "+" : "") + station.utc_offset : ""}.`;
  $("thin").hidden = query.step <= 300;
  $("download").href = `api/readings.csv?${new URLSearchParams(query)}`;
  if (!(start && start < end)) $("download").removeAttribute("href");
  try {
    if (!start || !end) throw Object.assign(new Error("Give both ends of the range."), { final: true });
    const [series, estimates] = await Promise.all([get("series", query), get("estimates", query)]);
    if (key !== asked) return;
    redraw = () => drawCharts($("charts"), charts(station, series, estimates), milliseconds(start), milliseconds(end));
    redraw();
    $("problem").textContent = "";
    $("model").textContent = estimates.note;
  } catch (error) {
    if (key !== asked) return;
    if (!error.final || error.status === 401) asked = "";
    clearCharts("");
    $("problem").textContent = error.message;
  }
  busy = loading = false;
  showLink();
}

function showLink() {
  $("link").textContent = trouble || (loading ? "Loading" : "Live");
  $("link").classList.toggle("lost", Boolean(trouble));
}

function show() {
  showStations();
  showCharts();
}

async function poll() {
  if (!document.hidden) {
    const slow = setTimeout(() => {
      trouble = "Waiting for the server";
      showLink();
    }, SLOW);
    try {
      stations = await get("stations");
      trouble = "";
      show();
    } catch (error) {
      trouble = error.status === 401 ? "The token was refused; reload to give another" : "The server does not answer; trying again";
    }
    clearTimeout(slow);
    showLink();
  }
  setTimeout(poll, POLL);
}

$("span").onchange = () => {
  const enough = (option) => $("span").value / option.value <= COMFORTABLE_POINTS;
  if ($("span").value && Number($("step").value) && !enough($("step"))) $("step").value = [...$("step").options].find(enough).value;
};
$("start").oninput = $("end").oninput = () => ($("span").value = "");
$("query").onchange = () => {
  history.replaceState(null, "", addressOf(chosen().name));
  show();
};
$("query").onsubmit = (event) => event.preventDefault();
window.onhashchange = () => {
  restoreChoices();
  show();
};
window.onresize = () => redraw();
restoreChoices();
poll();
