// How numbers, shapes and results read.
import {address, badge, element, link, row, span} from "./dom.js";

export function number(value, digits = 0) {
  return value?.toLocaleString("en", {minimumFractionDigits: digits, maximumFractionDigits: digits}) ?? "–";
}

export const rounded = value => number(value, value >= 1000 ? 0 : value >= 100 ? 1 : 2);
export const duration = timeUs => timeUs ? `${rounded(timeUs)} µs` : "–";
export const moment = at => new Date(at).toLocaleString("sv", {dateStyle: "short", timeStyle: "short"});
export const gain = won => won.default_time_us ? `${number(won.default_time_us / won.time_us, 2)}×` : "–";

const pairsOf = object => Object.entries(object).map(([name, value]) => `${name}=${value}`);

// As the command line takes a shape or a configuration.
export const typed = object => pairsOf(object).join(",");
export const pairs = object => element("code", {class: "pairs"}, pairsOf(object).map(pair => span(undefined, pair)));

export function shapeLink(family, {gpu, sm_count, shape, interconnect}, l2) {
  const href = address("shape",
    {family, gpu, sm_count: sm_count || undefined, shape: typed(shape), l2, interconnect: interconnect ?? undefined});
  return link(href, pairsOf(shape).join(", ") || "(the only shape)");
}

export function flags(winner) {
  return row(
    winner.verified ? badge("verified", "good") : badge("not verified", "warn"),
    winner.stale && badge("stale", "warn"),
    winner.disturbed && badge("disturbed", "warn"),
    winner.pinned && badge("pinned"),
    winner.interconnect && badge(winner.interconnect));
}

// Below this, a difference in time counts as noise.
const THRESHOLD = 0.03;

export const TONES = {failed: "bad", slower: "bad", faster: "good", new: "good", unchanged: "muted"};

// What a decision changed, as one of the keys of TONES.
export function effect(decision) {
  if (decision.kind === "failed") {
    return "failed";
  }
  if (decision.previous_time_us === null) {
    return "new";
  }
  const ratio = decision.time_us / decision.previous_time_us;
  return ratio > 1 + THRESHOLD ? "slower" : ratio < 1 - THRESHOLD ? "faster" : "unchanged";
}

export function change(decision) {
  if (decision.time_us === null || decision.previous_time_us === null) {
    return "–";
  }
  const percent = 100 * (decision.time_us / decision.previous_time_us - 1);
  return span(TONES[effect(decision)], `${percent > 0 ? "+" : ""}${number(percent, 1)}%`);
}
