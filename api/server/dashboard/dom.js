// Builds the page from nodes. A string is only ever appended as text, so nothing that is stored can become markup.

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      node.addEventListener(name, value);
    } else if (value !== undefined && value !== false) {
      node.setAttribute(name, value);
    }
  }
  node.append(...children.flat().filter(child => child !== null && child !== undefined && child !== false));
  return node;
}

export const span = (style, ...children) => element("span", {class: style}, ...children);
export const note = (...children) => element("p", {class: "muted"}, ...children);
export const code = text => element("code", {}, text);
export const badge = (text, tone = "muted") => span(`badge ${tone}`, text);
export const field = (label, control) => element("label", {}, label, control);
export const row = (...children) => element("div", {class: "row"}, ...children);
export const columns = (...cards) => element("div", {class: "columns"}, ...cards);
export const heading = (title, ...controls) => element("div", {class: "bar"}, title, row(...controls));

export function card(title, controls, ...children) {
  return element("section", {}, heading(element("h2", {}, title), controls), ...children);
}

// Leaves out what is undefined or empty.
export function queryString(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

// All that a page shows follows from its address, so any link can be shared.
export const address = (page, parameters = {}) => `#/${page}${queryString(parameters)}`;
export const link = (href, ...children) => element("a", {href}, ...children);

// Each choice is [text, href, whether it is the current one].
export function links(choices) {
  return choices.map(([text, href, current]) => element("a", {href, "aria-current": current && "page"}, text));
}

export const tabs = choices => element("div", {class: "row tabs"}, links(choices));

export function select(attributes, values, chosen) {
  const options = values.map(value => element("option", {value, selected: value === chosen}, value));
  return element("select", attributes, options);
}

// Each column is [title, the cell of an item, a class].
export function table(layout, items) {
  const cells = (tag, content) => layout.map(column => element(tag, {class: column[2]}, content(column)));
  return element("div", {class: "scroll"}, element("table", {},
    element("thead", {}, element("tr", {}, cells("th", ([title]) => title))),
    element("tbody", {}, items.map(item => element("tr", {}, cells("td", ([, cell]) => cell(item)))))));
}

// Each figure is [caption, value, a tone].
export function figures(list) {
  return element("div", {class: "figures"}, list.map(([caption, value, tone]) =>
    element("div", {}, element("strong", {class: tone}, value), span("muted", caption))));
}

// Any JSON, for what the server stores without knowing its form.
export function tree(value) {
  if (value === null || typeof value !== "object") {
    return typeof value === "number" ? value.toLocaleString("en", {maximumFractionDigits: 3}) : String(value ?? "–");
  }
  if (Array.isArray(value) && value.length > 0 && value.every(item => item?.constructor === Object)) {
    const names = [...new Set(value.flatMap(Object.keys))];
    return table(names.map(name => [name.replaceAll("_", " "), item => tree(item[name] ?? null)]), value);
  }
  return element("table", {}, Object.entries(value).map(([name, member]) =>
    element("tr", {}, element("td", {class: "muted"}, name.replaceAll("_", " ")), element("td", {}, tree(member)))));
}

// A form that stays on the page. What `submit` throws is shown beside the button.
export function form(action, submit, ...fields) {
  const problem = element("span", {class: "bad", role: "alert"});
  const send = async event => {
    event.preventDefault();
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
    } catch (error) {
      problem.textContent = error.message;
    }
  };
  return element("form", {submit: send}, ...fields, element("button", {type: "submit"}, action), problem);
}

// A button that shows its own failure.
export function button(text, act) {
  const problem = element("span", {class: "bad", role: "alert"});
  const click = () => act().catch(error => problem.replaceChildren(` ${error.message}`));
  return span(undefined, element("button", {type: "button", click}, text), problem);
}

export const redraw = () => window.dispatchEvent(new HashChangeEvent("hashchange"));
