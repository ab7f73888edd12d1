import { api, redeemLaunchCode } from "./api.js";
import { call } from "./call.js";
import { calls, evaluations } from "./calls.js";
import { el, empty, present } from "./dom.js";
import { overview } from "./overview.js";
import { review } from "./review.js";

const VIEWS = new Map(Object.entries({ calls, call, review, evaluations }));
const [project, days, theme] = ["project", "days", "theme"].map((id) => document.getElementById(id));
let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, name = "", id] = location.hash.split("/");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name === "call" ? "calls" : name}` ? "page" : null;
  }
  const scope = { days: Number(days.value), project: project.value || null };
  const view = VIEWS.get(name) ?? overview;
  const content = await view(scope, id && decodeURIComponent(id), signal).catch((error) => [empty("This cannot be shown", error.message)]);
  if (signal.aborted) return;
  document.activeElement.blur(); // or Enter would follow the link that led here
  document.querySelector("main").replaceChildren(...present(content));
}

theme.addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});

await redeemLaunchCode();
addEventListener("hashchange", () => redeemLaunchCode().then(show));
project.addEventListener("change", show);
days.addEventListener("change", show);
await show();
const { projects } = await api("projects").catch(() => ({ projects: [] }));
project.append(...projects.map((path) => el("option", { value: path, title: path }, path.split(/[\\/]/).at(-1) || path)));
