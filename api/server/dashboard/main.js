// Shows the page that the address names: #/PAGE?PARAMETERS.
import {get, token, tokenForm} from "./api.js";
import {releaseCharts} from "./charts.js";
import {address, card, element, link, links, note} from "./dom.js";
import {familyPage} from "./family.js";
import {jobsPage} from "./jobs.js";
import {overview} from "./overview.js";
import {queryPage} from "./query.js";
import {shapePage} from "./shape.js";

const FAMILIES_IN_MENU = 8;

// Each takes the address's parameters and the list of families, and gives the page's parts.
const pages = new Map([
  ["", overview], ["family", familyPage], ["shape", shapePage], ["jobs", jobsPage], ["query", queryPage],
]);

function menu(page, parameters, families) {
  const isOpen = name => ["family", "shape"].includes(page) && parameters.family === name;
  const tuned = families.filter(({winners}) => winners > 0).slice(0, FAMILIES_IN_MENU);
  return links([
    ["Overview", address(""), page === ""],
    ...tuned.map(({name}) => [name, address("family", {family: name}), isOpen(name)]),
    ["Query", address("query"), page === "query"],
    ["Jobs", address("jobs"), page === "jobs"],
  ]);
}

function trouble(error) {
  if (error.status !== 401) {
    return card("This page cannot be shown", null, element("p", {class: "bad", role: "alert"}, error.message),
      link(address(""), "Back to the overview"));
  }
  return card("This server is private", null,
    note(token.get() ? "That is not its token. Try again." : "Enter its token. It is kept in this tab only."),
    tokenForm("Continue"));
}

let latest = 0;

async function show() {
  const turn = ++latest;
  const main = document.querySelector("main");
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const parameters = Object.fromEntries(new URLSearchParams(query));
  main.setAttribute("aria-busy", true);

  let families = [];
  let parts;
  try {
    ({families} = await get("families"));
    if (!pages.has(page)) {
      throw new Error("There is no such page.");
    }
    parts = await pages.get(page)(parameters, families);
  } catch (error) {
    parts = [trouble(error)];
  }

  // A slow page must not replace one that was asked for after it.
  const content = element("div", {}, parts);
  releaseCharts(turn === latest ? main : content);
  if (turn === latest) {
    document.title = [parameters.family ?? page, "tuner"].filter(Boolean).join(" · ");
    document.querySelector("nav").replaceChildren(...menu(page, parameters, families));
    main.replaceChildren(...content.childNodes);
    main.setAttribute("aria-busy", false);
  }
}

window.addEventListener("hashchange", show);
show();
