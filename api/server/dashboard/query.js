// Asks for the best configuration, and shows the curl line that does the same.
import {Refusal, get, token, url} from "./api.js";
import {address, badge, card, element, field, form, note, select} from "./dom.js";
import {duration, flags, pairs, typed} from "./format.js";

function curlLine(target) {
  const authorization = token.get() ? ' -H "Authorization: Bearer $TUNER_TOKEN"' : "";
  return `curl${authorization} '${target.replaceAll("'", "%27")}'`;
}

function answerCard(answer) {
  const {measured} = answer;
  return card("Answer", [badge(answer.match, answer.match === "exact" ? "good" : "warn"), flags(answer)],
    pairs(answer.config),
    measured && note(`${duration(measured.time_us)} at ${typed(measured.shape)} on ${measured.gpu}`),
    Object.keys(answer.alignment).length > 0 && note("Alignment in bytes: ", pairs(answer.alignment)),
    element("pre", {}, JSON.stringify(answer, null, 2)));
}

async function outcomeCards(family, question) {
  const path = `best/${encodeURIComponent(family)}`;
  const answer = await get(path, question).then(answerCard, error => {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    return card("No answer", null, element("p", {class: "bad", role: "alert"}, error.message));
  });
  return [card("The same with curl", null, element("pre", {}, curlLine(url(path, question)))), answer];
}

export async function queryPage(parameters, families) {
  const name = parameters.family ?? (families.find(({winners}) => winners > 0) ?? families[0]).name;
  const [family, {gpus}] = await Promise.all([get(`families/${encodeURIComponent(name)}`), get("gpus")]);
  const {gpu = parameters.ask ? "" : gpus[0]?.name, cc, l2, shape = typed(family.shapes[0] ?? {})} = parameters;
  const {interconnect, alignment, revision} = parameters;
  const question = {gpu, cc, shape, l2: l2 === "cold" ? undefined : l2, interconnect, alignment, revision};

  const switchFamily = event => location.assign(address("query", {family: event.target.value}));
  const ask = values => location.assign(address("query", {...values, ask: 1}));
  return [
    card("Which configuration is best?", null, form("Ask", ask,
      field("Family", select({name: "family", change: switchFamily}, families.map(({name}) => name), name)),
      field(`Shape (${family.dimensions.map(({name}) => name).join(", ")})`,
        element("input", {name: "shape", size: 22, value: shape})),
      field("GPU", element("input", {name: "gpu", size: 22, list: "gpus", value: gpu})),
      element("datalist", {id: "gpus"}, gpus.map(({name}) => element("option", {value: name}))),
      field("Compute capability", element("input", {name: "cc", size: 12, placeholder: "if not stored", value: cc})),
      field("L2", select({name: "l2"}, ["cold", "warm"], l2)),
      field("Interconnect", select({name: "interconnect"}, ["", "nvlink", "pcie", "host"], interconnect)),
      field("Alignment", element("input", {name: "alignment", size: 6, placeholder: "bytes", value: alignment})),
      field("Revision", element("input", {name: "revision", size: 8, placeholder: "current", value: revision})))),
    ...(parameters.ask ? await outcomeCards(name, question) : []),
  ];
}
