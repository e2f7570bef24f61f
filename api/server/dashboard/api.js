// The server's REST API. Paths are relative, so the dashboard also works behind a proxy that adds a prefix.
import {element, field, form, queryString, redraw} from "./dom.js";

// Kept for this tab only, and never in an address.
export const token = {
  get: () => sessionStorage.getItem("token") ?? "",
  set: value => sessionStorage.setItem("token", value.trim()),
};

export function tokenForm(action) {
  const signIn = values => {
    token.set(values.token);
    redraw();
  };
  return form(action, signIn, field("Token", element("input", {name: "token", type: "password", required: true})));
}

// Without the token, the server sends this sentence in place of what may quote a compiler's log.
export const logsForm = texts => texts.includes("Reading this needs the server's token.") && tokenForm("Show the logs");

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const url = (path, parameters = {}) => new URL(`v1/${path}${queryString(parameters)}`, location.href).href;

async function send(target, options = {}) {
  const headers = token.get() ? {Authorization: `Bearer ${token.get()}`} : {};
  const response = await fetch(target, {...options, headers, cache: "no-cache"}).catch(() => {
    throw new Refusal(0, "The server does not answer. Check that `tuner serve` is running, then reload.");
  });
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Refusal(response.status, problem.detail ?? `The server answered with status ${response.status}.`);
  }
  return response;
}

export const get = async (path, parameters) => (await send(url(path, parameters))).json();
export const post = async (path, body) => (await send(url(path), {method: "POST", body: JSON.stringify(body)})).json();

// Follows the pages of a list, up to `most` items.
export async function list(path, name, parameters, most) {
  const items = [];
  let next;
  do {
    const page = await get(path, {...parameters, limit: 1000, after: next});
    items.push(...page[name]);
    next = page.next;
  } while (next !== null && items.length < most);
  return {items, complete: next === null};
}

// Not a plain link, which could not carry the token.
export async function download(parameters, fileName) {
  const href = URL.createObjectURL(await (await send(url("export", parameters))).blob());
  element("a", {href, download: fileName}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
