// Tuning jobs: following, starting and cancelling them.
import {get, logsForm, post, token} from "./api.js";
import {address, badge, button, card, element, field, form, link, note, redraw, select, table} from "./dom.js";
import {moment, typed} from "./format.js";

const PERIOD_MS = 1000;
const TONES = {running: "good", done: "good", failed: "bad", cancelling: "warn"};

export const isActive = job => ["queued", "running", "cancelling"].includes(job.state);

export function jobTable(jobs) {
  const cancel = job => button("Cancel", () => post(`jobs/${job.id}/cancel`).then(redraw));
  return table([
    ["Job", job => link(address("jobs", {id: job.id}), `#${job.id}`)],
    ["", job => badge(job.state, TONES[job.state])],
    ["Family", job => link(address("family", {family: job.request.family}), job.request.family)],
    ["Shapes", job => [...job.request.shapes ?? [], ...job.request.ranges ?? []].map(typed).join("; ") || "its own"],
    ["Progress", job => job.progress],
    ["Queued", job => moment(job.created_at), "tight"],
    ["", job => token.get() !== "" && ["queued", "running"].includes(job.state) && cancel(job)],
  ], jobs);
}

// Redraws its own content while jobs are under way, and leaves the form beside it alone.
async function following(id) {
  const frame = element("div");
  let shown;
  const refresh = async () => {
    const jobs = id ? [await get(`jobs/${encodeURIComponent(id)}`)] : (await get("jobs")).jobs;
    if (shown !== (shown = JSON.stringify(jobs))) {
      frame.replaceChildren(jobs.length > 0 ? jobTable(jobs) : note("No jobs yet. Start one below."),
        id ? element("pre", {}, jobs[0].log || "Its log is empty so far.") : "",
        logsForm(jobs.flatMap(job => [job.progress, job.log])) || "");
    }
    if (jobs.some(isActive)) {
      setTimeout(() => frame.isConnected && refresh().catch(redraw), PERIOD_MS);
    }
  };
  await refresh();
  return frame;
}

function parseShapes(text) {
  const parse = shape => Object.fromEntries(shape.split(",").map(pair => {
    const [name, value = ""] = pair.split("=");
    return [name.trim(), value.trim()];
  }));
  return text.split(";").filter(shape => shape.trim()).map(parse);
}

async function start({family, shapes, budget, ranks, secret}) {
  token.set(secret);
  const given = parseShapes(shapes);
  const isRange = shape => Object.values(shape).some(value => value.includes(".."));
  const targets = {shapes: given.filter(shape => !isRange(shape)), ranges: given.filter(isRange)};
  const job = await post("jobs", {family, ...targets, budget_s: Number(budget), ranks: Number(ranks)});
  location.assign(address("jobs", {id: job.id}));
}

export async function jobsPage({id}, families) {
  return [
    card(id ? `Job #${id}` : "Jobs", id && link(address("jobs"), "All jobs"), await following(id)),
    card("Start a job", null, form("Start", start,
      field("Family", select({name: "family"}, families.map(({name}) => name))),
      field("Shapes (empty for the family's own)",
        element("input", {name: "shapes", size: 36, placeholder: "n=2^20; n=1000..1e6"})),
      field("Budget in seconds", element("input", {name: "budget", type: "number", min: 1, value: 60, required: true})),
      field("Ranks", element("input", {name: "ranks", type: "number", min: 1, value: 1, required: true})),
      field("The server's token",
        element("input", {name: "secret", type: "password", value: token.get(), required: true})))),
  ];
}
