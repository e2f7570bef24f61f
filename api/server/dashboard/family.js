// One family on one GPU: its winners, and their throughput against the roofline.
import {download, get, list, post, token} from "./api.js";
import {axis, chart, colour, palette, series} from "./charts.js";
import {address, badge, button, card, code, element, heading, note, redraw, span, table, tabs} from "./dom.js";
import {duration, flags, gain, moment, number, pairs, rounded, shapeLink, typed} from "./format.js";
import {rangeCards} from "./ranges.js";

const MOST_WINNERS = 5000;
const MOST_LABELS = 30;
const BANDWIDTH = {key: "gb_per_s", unit: "GB/s"};
const ARITHMETIC = {key: "tflop_per_s", unit: "TFLOP/s"};

// Operations per byte from which a kernel is taken to be bound by arithmetic, on a GPU whose roofline is unknown.
const USUAL_RIDGE = 15;

// The resource that the family comes closest to exhausting; undefined if its manifest states no work.
function measureOf(winners, gpu) {
  const peak = measure => Math.max(...winners.map(winner => winner[measure.key] ?? 0));
  const ridge = gpu.gb_per_s && gpu.tflop_per_s ? 1000 * gpu.tflop_per_s / gpu.gb_per_s : USUAL_RIDGE;
  return 1000 * peak(ARITHMETIC) > ridge * peak(BANDWIDTH) ? ARITHMETIC : peak(BANDWIDTH) > 0 ? BANDWIDTH : undefined;
}

function part(shape, dimensions) {
  return Object.fromEntries(dimensions.map(({name}) => [name, shape[name]]));
}

function compareBy(dimensions) {
  const rank = (winner, {name, choices}) => choices ? choices.indexOf(winner.shape[name]) : winner.shape[name];
  return (a, b) => dimensions.map(dimension => rank(a, dimension) - rank(b, dimension)).find(Boolean) ?? 0;
}

// Sizes run along the axis, in the order of the work they take; each combination of named choices is a line.
function throughputChart(family, winners, gpu, measure) {
  const sizes = family.dimensions.filter(dimension => !dimension.choices);
  const choices = family.dimensions.filter(dimension => dimension.choices);
  const labelOf = winner => sizes.map(({name}) => number(winner.shape[name])).join(" × ");
  const workOf = winner => winner[measure.key] * winner.time_us;
  const ordered = winners.toSorted(sizes.length > 1 ? (a, b) => workOf(a) - workOf(b) : compareBy(sizes));
  const labels = [...new Set(ordered.map(labelOf))];

  const lineOf = winner => [typed(part(winner.shape, choices)), winner.interconnect].join(" ").trim() || "winner";
  // The many shapes of a range go on a scale if they have one size, and are otherwise too mixed to join by a line.
  const isMany = labels.length > MOST_LABELS;
  const isScale = isMany && sizes.length === 1;
  const placeOf = winner => isScale ? winner.shape[sizes[0].name] : labelOf(winner);
  const style = isMany ? {pointRadius: 2, showLine: isScale} : {};
  const pointOf = winner => ({x: placeOf(winner), y: winner[measure.key], caption: typed(winner.config)});
  const datasets = [...new Set(winners.map(lineOf))].map((name, index) =>
    series(name, ordered.filter(winner => lineOf(winner) === name).map(pointOf), palette(index), style));
  if (gpu[measure.key]) {
    const roof = [...new Set(ordered.map(placeOf))].map(x => ({x, y: gpu[measure.key]}));
    const dashed = {borderDash: [6, 4], pointRadius: labels.length > 1 ? 0 : 3};
    datasets.push(series("roofline", roof, colour("muted"), dashed));
  }

  return chart(`${measure.unit} by shape`, datasets, {
    x: axis(sizes.map(({name}) => name).join(" × "),
      {...isScale ? {type: "logarithmic"} : {type: "category", labels}, ...isMany && {ticks: {maxTicksLimit: 10}}}),
    y: axis(measure.unit, {beginAtZero: true}),
  });
}

function winnerTable(family, winners, gpu, measure, l2) {
  const roof = measure && gpu[measure.key];
  return table([
    ["Shape", winner => shapeLink(family.name, winner, l2), "tight"],
    ["Configuration", winner => pairs(winner.config)],
    ["Time", winner => duration(winner.time_us), "number"],
    measure && [measure.unit, winner => rounded(winner[measure.key]), "number"],
    roof && ["Of roofline", winner => `${number(100 * winner[measure.key] / roof)}%`, "number"],
    ["Over default", gain, "number"],
    ["", flags],
  ].filter(Boolean), winners.toSorted(compareBy(family.dimensions.toSorted((a, b) => b.exact - a.exact))));
}

function results(family, winners, gpu, l2) {
  const measure = measureOf(winners, gpu);
  const {environment} = gpu;
  const setting = environment && `${gpu.sm_count} SMs, driver ${environment.driver}, NVRTC ${environment.nvrtc}`;
  return [
    card("Throughput", setting && span("muted", setting),
      measure && throughputChart(family, winners, gpu, measure),
      !measure && note("To chart it, state the family's ", code("work"), " in its manifest."),
      measure && !gpu[measure.key] && note("No roofline has been measured for this GPU.")),
    card("Winners", null, winnerTable(family, winners, gpu, measure, l2)),
  ];
}

function revisionsCard(path, revisions) {
  const use = ({id}) => button("Serve this one", () => post(`revisions/${path}`, {revision: id}).then(redraw));
  return revisions.length > 1 && card("Revisions of the code", null, table([
    ["Revision", revision => code(revision.id.slice(0, 8))],
    ["First tuned", revision => revision.first_tuned_at && moment(revision.first_tuned_at)],
    ["Last run", revision => revision.last_run_at && moment(revision.last_run_at)],
    ["Runs", revision => number(revision.runs), "number"],
    ["", revision => revision.current ? badge("current", "good") : token.get() !== "" && use(revision)],
  ], revisions));
}

// A family that is only installed has none.
const revisionsOf = path => get(`revisions/${path}`).then(({revisions}) => revisions, error => {
  if (error.status !== 404) {
    throw error;
  }
  return [];
});

export async function familyPage({family: name = "", gpu: gpuName, sm_count, l2}) {
  const path = encodeURIComponent(name);
  const winnersOf = filter => list(`winners/${path}`, "winners", {l2, ...filter}, MOST_WINNERS);
  const [family, first, {gpus}, revisions] =
    await Promise.all([get(`families/${path}`), winnersOf({}), get("gpus"), revisionsOf(path)]);
  const {items: winners, complete} = first.complete || !gpuName ? first : await winnersOf({gpu: gpuName, sm_count});

  const winnersOn = gpu => winners.filter(winner => winner.gpu === gpu.name && winner.sm_count === gpu.sm_count);
  const isAsked = gpu => gpu.name === gpuName && (!sm_count || gpu.sm_count === Number(sm_count));
  const shown = gpus.filter(gpu => winnersOn(gpu).length > 0 || isAsked(gpu) || !first.complete);
  const chosen = gpuName ? shown.find(isAsked) : shown.find(gpu => winnersOn(gpu).length > 0);
  const view = (gpu, l2) => address("family", {family: name, gpu: gpu?.name, sm_count: gpu?.sm_count || undefined, l2});

  const title = heading(element("div", {}, element("h1", {}, name), span("muted", family.description)),
    tabs(shown.map(gpu => [gpu.name, view(gpu, l2), gpu === chosen])),
    tabs([["cold L2", view(chosen), l2 !== "warm"], ["warm L2", view(chosen, "warm"), l2 === "warm"]]),
    button("Download the header", () => download({family: name, l2}, `${name}_tuned.h`)));
  if (chosen && winnersOn(chosen).length > 0) {
    const partial = !complete && note(`Only the first ${number(winnersOn(chosen).length)} winners are shown.`);
    const [throughput, listed] = results(family, winnersOn(chosen), chosen, l2);
    return [title, partial, throughput, ...await rangeCards(path, chosen, l2), listed, revisionsCard(path, revisions)];
  }
  return [title, card("No winners yet", null,
    note("Run ", code(`tuner tune ${name}${l2 === "warm" ? " --warm" : ""}`),
      ` on ${gpuName ?? "a GPU"}. Until then, the default is:`),
    pairs(family.default)), revisionsCard(path, revisions)];
}
