// A tuned range: its score at fresh shapes, and a map of which configuration serves where.
import {get} from "./api.js";
import {badge, card, element, figures, note, span, table} from "./dom.js";
import {moment, number, pairs, typed} from "./format.js";

const MOST_LABELS = 8;
const MOST_LISTED = 12;

// Steps of the golden angle keep the hues of the first few far apart, however many follow.
function colourOf(configs, position) {
  if (position === null) {
    return "transparent";
  }
  return configs[position].config ? `hsl(${215 + 137.5 * position} 60% ${[52, 66, 42][position % 3]}%)` : "var(--line)";
}

// The content security policy admits no style attribute, but lets a script set these.
function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

function map({x, y, configs, cells}) {
  const caption = (row, column, position) => {
    const shape = typed({...y && {[y.name]: y.values[row]}, [x.name]: x.values[column]});
    return `${shape}\n${position === null ? "no answer" : typed(configs[position].config ?? {}) || "the default"}`;
  };
  const rows = cells.map((positions, row) => [
    span("muted label", y ? number(y.values[row]) : ""),
    positions.map((position, column) =>
      styled(element("span", {title: caption(row, column, position)}), {background: colourOf(configs, position)})),
  ].flat());

  const every = Math.ceil(x.values.length / MOST_LABELS);
  const ticks = x.values.filter((_, column) => column % every === 0).map((value, index) =>
    styled(span("muted tick", number(value)),
      {gridColumn: `span ${Math.min(every, x.values.length - index * every)}`}));
  const grid = element("div", {class: y ? "map" : "map line", role: "img", "aria-label": "Configurations by shape"},
    y && styled(span("muted", y.name), {gridColumn: "1 / -1"}),
    rows.toReversed().flat(), span("muted label", x.name), ticks);
  return styled(grid, {gridTemplateColumns: `max-content repeat(${x.values.length}, minmax(0, 1fr))`});
}

function legend(configs) {
  const list = items => table([
    ["", item => styled(span("swatch"), {background: colourOf(configs, configs.indexOf(item))})],
    ["Serves", item => `${number(100 * item.share, 1)}%`, "number"],
    ["Configuration", item => item.config ? pairs(item.config) : "The default, where no winner was checked"],
  ], items);
  const rest = configs.slice(MOST_LISTED);
  return [list(configs.slice(0, MOST_LISTED)),
    rest.length > 0 && element("details", {}, element("summary", {}, `${rest.length} more`), list(rest))];
}

function score(heldOut) {
  if (!heldOut?.count) {
    return note("No fresh shape has been scored yet.");
  }
  const ratio = value => `${number(value, 3)}×`;
  return figures([
    ["served over tuned, geometric mean", ratio(heldOut.mean)],
    [`at worst (${typed(heldOut.worst_shape)})`, ratio(heldOut.worst)],
    ["fresh shapes", number(heldOut.count)],
    heldOut.unanswered > 0 && ["more with no working answer", number(heldOut.unanswered), "bad"],
  ].filter(Boolean));
}

function rangeCard(range) {
  return card(`Range ${typed(range.range)}`, range.shipped ? badge("shipped") : span("muted", moment(range.at)),
    score(range.held_out), map(range),
    Object.keys(range.fixed).length > 0 && note(`The map is at ${typed(range.fixed)}.`), ...legend(range.configs));
}

export async function rangeCards(path, gpu, l2) {
  const question = {gpu: gpu.name, sm_count: gpu.sm_count || undefined, whole_name: true, l2};
  const explanation = await get(`explain/${path}`, question).catch(error => {
    if (error.status !== 404) {
      throw error;
    }
  });
  return explanation?.ranges.map(rangeCard) ?? [];
}
