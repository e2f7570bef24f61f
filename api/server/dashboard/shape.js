// One problem: its winner, how the search went, what failed, and the winner's history.
import {get, list, logsForm} from "./api.js";
import {axis, chart, colour, series, timeAxis} from "./charts.js";
import {
  address, badge, card, code, columns, element, figures, heading, link, note, select, span, table, tree,
} from "./dom.js";
import {change, duration, flags, gain, moment, number, pairs, rounded, typed} from "./format.js";

const MOST_TRIALS = 10000;
const FAILURES_SHOWN = 200;

const dots = data => series("trial", data, `${colour("muted")}70`, {showLine: false, borderWidth: 0, order: 1});

function winnerCard(winner) {
  if (!winner) {
    return card("No winner", null, note("No configuration has won here, so queries fall back on other shapes."));
  }
  return card("Winner", flags(winner), figures([
    [`± ${rounded(winner.spread_us / 2)} µs`, duration(winner.time_us)],
    winner.gb_per_s && ["GB/s", rounded(winner.gb_per_s)],
    winner.tflop_per_s && ["TFLOP/s", rounded(winner.tflop_per_s)],
    winner.default_time_us && ["over the default", gain(winner)],
  ].filter(Boolean)), pairs(winner.config));
}

function progressCard(trials) {
  const points = trials.map((trial, index) => ({x: index + 1, y: trial.time_us, caption: typed(trial.config)}))
    .filter(point => point.y !== null);
  let least = Infinity;
  const best = points.map(({x, y}) => ({x, y: least = Math.min(least, y)}));
  return card("Best so far, by trial", null, chart("Best time so far, by trial",
    [series("best so far", best, colour("accent"), {stepped: true, pointRadius: 0}), dots(points)],
    {x: axis("trial", {type: "linear", ticks: {precision: 0}}), y: timeAxis(points.map(point => point.y))}));
}

function parameterCard(family, passed, parameters) {
  const varies = ({name}) => passed.some(trial => trial.config[name] !== passed[0].config[name]);
  const asked = family.parameters.find(({name}) => name === parameters.by);
  const parameter = asked ?? family.parameters.find(varies) ?? family.parameters[0];
  if (!parameter) {
    return null;
  }

  const listed = parameter.values.toSorted((a, b) => a - b).map(String); // Strings keep their order.
  const points = passed
    .map(({config, time_us}) => ({x: `${config[parameter.name]}`, y: time_us, caption: typed(config)}))
    .filter(({x}) => listed.includes(x));
  const labels = listed.filter(label => points.some(({x}) => x === label));
  const best = labels.map(x => ({x, y: Math.min(...points.filter(point => point.x === x).map(point => point.y))}));
  const choose = event => location.assign(address("shape", {...parameters, by: event.target.value}));
  return card("Time by parameter",
    select({change: choose, "aria-label": "Parameter"}, family.parameters.map(({name}) => name), parameter.name),
    chart(`Time by ${parameter.name}`, [series("best", best, colour("accent")), dots(points)],
      {x: axis(parameter.name, {type: "category", labels, offset: true}), y: timeAxis(points.map(point => point.y))}));
}

function failuresCard(failures, total) {
  return card("Failures", span("muted", `${number(failures.length)} of ${number(total)} trials`),
    failures.length === 0 && note("Every trial passed."),
    logsForm(failures.map(trial => trial.detail)),
    failures.slice(-FAILURES_SHOWN).map(trial => element("details", {},
      element("summary", {}, badge(trial.outcome, "bad"), " ", code(typed(trial.config).replaceAll(",", " "))),
      element("pre", {}, trial.detail || "No detail was recorded."))),
    failures.length > FAILURES_SHOWN && note(`These are the latest ${FAILURES_SHOWN}.`));
}

function trialCards(family, trials, parameters) {
  if (trials.items.length === 0) {
    return [card("No trials are stored", null, note("An export holds trials only with ", code("--trials"), "."))];
  }
  const passed = trials.items.filter(trial => trial.outcome === "ok");
  return [
    passed.length > 0 && columns(progressCard(trials.items), parameterCard(family, passed, parameters)),
    !trials.complete && note(`Only the first ${number(trials.items.length)} trials are shown.`),
    failuresCard(trials.items.filter(trial => trial.outcome !== "ok"), trials.items.length),
  ];
}

function countersCard(profile) {
  if (!profile) {
    return card("Counters", null, note("None were recorded for this winner. Tune the shape again to get them."));
  }
  const {roofline = {}, kernels = [], step_times_us: steps = [], lacks} = profile;
  const times = steps.map((y, index) => ({x: `${index + 1}`, y}));
  const bound = roofline.bound &&
    span("muted", `${number(100 * roofline.fraction)}% of the roofline, bound by ${roofline.bound}`);
  return card("Counters", bound, kernels.length > 0 && tree(kernels), lacks && note(lacks),
    steps.length > 1 && chart("Time of each step", [series("step", times, colour("accent"), {type: "bar"})],
      {x: axis("step", {type: "category", offset: true}), y: axis("µs", {beginAtZero: true})}));
}

const eventOf = ({adopted, kind, other_code}) => other_code ? "other code" : adopted ? kind : "challenged, and lost";

function historyCard(history) {
  const points = history.filter(decision => decision.adopted && !decision.other_code && decision.time_us !== null)
    .reverse().map(decision => ({x: Date.parse(decision.at), y: decision.time_us, caption: typed(decision.config)}));
  const scales = {
    x: {type: "linear", bounds: "data", ticks: {callback: moment, maxTicksLimit: 6}},
    y: axis("µs", {beginAtZero: true}),
  };
  return card("History", null,
    points.length > 2 && chart("The winner's time, by date", [series("winner", points, colour("accent"))], scales),
    table([
      ["When", decision => moment(decision.at), "tight"],
      ["", decision => badge(eventOf(decision), decision.kind === "failed" ? "bad" : "muted")],
      ["Configuration", decision => pairs(decision.config)],
      ["Time", decision => duration(decision.time_us), "number"],
      ["Change", change, "number"],
      ["Driver", decision => decision.driver],
      ["NVRTC", decision => decision.nvrtc],
      ["Revision", decision => code(decision.revision.slice(0, 8))],
    ], history));
}

export async function shapePage(parameters) {
  const {family: name = "", gpu, sm_count, shape, l2, interconnect} = parameters;
  const place = {gpu, sm_count, shape, l2};
  const path = encodeURIComponent(name);
  const [family, {winners: [winner]}, trials, {history}] = await Promise.all([
    get(`families/${path}`), get(`winners/${path}`, {...place, interconnect}),
    list(`trials/${path}`, "trials", place, MOST_TRIALS), get("history", {family: name, ...place, interconnect})]);

  const back = link(address("family", {family: name, gpu, sm_count, l2}), name);
  return [
    heading(element("h1", {}, back, " ", shape?.replaceAll(",", ", ")), span("muted", gpu)),
    winnerCard(winner),
    ...trialCards(family, trials, parameters),
    winner && countersCard(winner.profile),
    history.length > 0 && historyCard(history),
  ];
}
