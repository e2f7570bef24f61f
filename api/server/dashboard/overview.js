// The first page: what changed lately, what is running, and what people asked for in vain.
import {download, get, list, logsForm} from "./api.js";
import {address, badge, button, card, code, columns, element, figures, link, note, table, tabs, tree} from "./dom.js";
import {TONES, change, duration, effect, moment, number, pairs, shapeLink} from "./format.js";
import {isActive, jobTable} from "./jobs.js";

const DAY_MS = 24 * 3600 * 1000;
const SHOWN = 10;

// One for each problem: its latest decision, set against what was in force before the first.
function netChanges(decisions) {
  const byProblem = new Map();
  for (const decision of decisions.filter(({adopted, other_code}) => adopted && !other_code)) {
    const key =
      JSON.stringify([decision.family, decision.gpu, decision.sm_count, decision.shape, decision.interconnect]);
    byProblem.set(key, {...(byProblem.get(key) ?? decision), previous_time_us: decision.previous_time_us});
  }
  return [...byProblem.values()];
}

function changeTable(decisions) {
  return table([
    ["", decision => badge(effect(decision), TONES[effect(decision)])],
    ["Family", decision => decision.family],
    ["Shape", decision => shapeLink(decision.family, decision)],
    ["GPU", decision => decision.gpu],
    ["Before", decision => duration(decision.previous_time_us), "number"],
    ["Now", decision => duration(decision.time_us), "number"],
    ["Change", change, "number"],
    ["When", decision => moment(decision.at), "number"],
  ], decisions);
}

function changesCard(history, days) {
  const periods = [["24 hours", 1], ["7 days", 7], ["30 days", 30]];
  const controls = tabs(periods.map(([text, count]) => [text, address("", {days: count}), count === days]));
  const changes = netChanges(history.items);
  if (changes.length === 0) {
    return card("What changed", controls,
      note("No winner was found or re-timed in this period. Choose a longer one, run ",
        code("tuner tune FAMILY"), " on a GPU, or load results with ", code("tuner import FILE"), "."));
  }

  const groups = Object.keys(TONES).map(name => [name, changes.filter(decision => effect(decision) === name)]);
  const notable = groups.filter(([name]) => name !== "unchanged").flatMap(([, members]) => members);
  return card("What changed", controls,
    figures(groups.map(([name, members]) => [name, members.length, members.length > 0 ? TONES[name] : "muted"])),
    notable.length > 0 && changeTable(notable.slice(0, SHOWN)),
    notable.length > SHOWN && element("details", {},
      element("summary", {}, `${number(notable.length - SHOWN)} more`), changeTable(notable.slice(SHOWN))),
    !history.complete && note(`Counted from the latest ${number(history.items.length)} decisions.`));
}

function reportCard({at, body: {alarm, counts = {}, troubles = [], results = []}}) {
  const tones = {improved: "good", regressed: "bad", failed: "bad"};
  const alarming = results.filter(({verdict}) => tones[verdict] === "bad");
  return card(`Nightly run of ${moment(at)}`, alarm ? badge("alarm", "bad") : badge("quiet", "good"),
    figures(Object.entries(counts).map(([name, count]) => [name, count, count > 0 ? tones[name] : "muted"])),
    alarming.length > 0 && table([
      ["", result => badge(result.verdict, "bad")],
      ["Family", result => result.family],
      ["Shape", result =>
        result.reason === "range" ? pairs(result.shape) : shapeLink(result.family, result, result.l2)],
      ["GPU", result => result.gpu],
      ["Before", result => duration(result.previous_time_us), "number"],
      ["Now", result => duration(result.time_us), "number"],
    ], alarming),
    troubles.map(trouble => element("pre", {}, tree(trouble))),
    logsForm(troubles));
}

function familiesCard(families) {
  return card("Families", button("Download the header", () => download({}, "tuned.h")), table([
    ["Name", family => link(address("family", {family: family.name}), family.name)],
    ["", family => family.error ?? family.description, "muted"],
    ["Winners", family => number(family.winners), "number"],
  ], families));
}

function missesCard(misses) {
  const none = misses.length === 0 && note("Queries that find no exact answer will be listed here.");
  return card("Asked for, not yet tuned", null, none || table([
    ["Family", miss => miss.family],
    ["Shape", miss => pairs(miss.shape)],
    ["GPU", miss => miss.gpu],
    ["Queries", miss => number(miss.count), "number"],
  ], misses));
}

export async function overview(parameters, families) {
  const days = Math.min(Math.max(Number(parameters.days) || 1, 1), 3650);
  const since = new Date(Date.now() - days * DAY_MS).toISOString();
  const [history, {jobs}, {misses}, {reports}] = await Promise.all([
    list("history", "history", {since}, 5000), get("jobs"), get("misses", {limit: 8}), get("reports", {limit: 1})]);

  return [
    jobs.some(isActive) && card("Jobs under way", null, jobTable(jobs.filter(isActive))),
    ...reports.map(reportCard),
    changesCard(history, days),
    columns(familiesCard(families), missesCard(misses)),
  ];
}
