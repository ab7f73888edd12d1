// Shows the pages that the server renders, and keeps the address in step. It works nothing out itself.

import { startLabelling } from "./labelling.js";

const POLL_MS = 2000;
const TYPING_PAUSE_MS = 250;

const page = document.getElementById("page");
const message = document.getElementById("message");
// The server has escaped every stored text.
const trusted = window.trustedTypes?.createPolicy("server", { createHTML: (html) => html });

let shownHtml = "";
let latestVisit = 0;
let isBusy = false;
let typingTimer;

const address = () => location.pathname + location.search;
const rememberPlace = () => history.replaceState({ scroll: scrollY }, "");

function say(text) {
  message.textContent = text;
  message.hidden = !text;
}

async function request(url, { body, isPoll } = {}) {
  // Unlike a cookie, localStorage is not shared with other ports of this machine.
  const headers = { "x-jev-token": localStorage.getItem("token") ?? "", ...(isPoll && { "x-jev-poll": "1" }) };
  const response = await fetch(`/api${url}`, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Error("The dashboard has stopped. Run `jev ui` to start it again.");
  });
  if (response.ok) return response;
  const failure = await response.json().catch(() => null);
  throw new Error(failure?.error.message ?? "The dashboard failed. Its terminal has the details.");
}

const isRedirect = (response) => response.headers.get("content-type") === "application/json";

function fill(element, html) {
  element.innerHTML = trusted?.createHTML(html) ?? html;
}

// The focus, and any text that is being typed, stay with the element that has the same id.
function replacePage(html) {
  const { id, value, selectionStart, type } = document.activeElement;
  const panels = [...page.querySelectorAll("[data-load]")];
  shownHtml = html;
  fill(page, html);
  document.title = page.querySelector("h1")?.textContent.concat(" · jev") ?? "jev";
  const focused = document.getElementById(id);
  if (focused && type === "search") {
    focused.value = value;
    focused.setSelectionRange(selectionStart, selectionStart);
  }
  focused?.focus({ preventScroll: true });
  for (const panel of page.querySelectorAll("[data-load]")) {
    const earlier = panels.find((each) => each.dataset.load === panel.dataset.load);
    if (earlier) panel.replaceChildren(...earlier.childNodes);
    loadPanel(panel);
  }
  startLabelling();
}

// A panel takes longer than its page, so it comes afterwards.
async function loadPanel(panel) {
  const response = await request(panel.dataset.load, { isPoll: true }).catch(() => null);
  const html = await response?.text();
  if (html) keepingScroll(panel, () => fill(panel, html));
}

async function visit(url, { replace = false, scroll } = {}) {
  const number = ++latestVisit;
  if (!replace) rememberPlace();
  const response = await request(url);
  const result = await (isRedirect(response) ? response.json() : response.text());
  if (number !== latestVisit) return;
  if (result.location) return visit(result.location, { replace, scroll });
  const staysOnPage = new URL(url, location).pathname === location.pathname && !page.querySelector("#labels");
  history[replace ? "replaceState" : "pushState"]({ scroll }, "", url);
  say("");
  replacePage(result);
  if (page.querySelector("#labels")) scrollTo(0, 0);
  else if (scroll !== undefined || !staysOnPage) scrollTo(0, scroll ?? 0);
}

async function post(form) {
  const response = await request(form.getAttribute("action"), { body: new URLSearchParams(new FormData(form)) });
  if (isRedirect(response)) return visit((await response.json()).location);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = response.headers.get("content-disposition").match(/filename="(.+)"/)[1];
  link.click();
  URL.revokeObjectURL(link.href);
}

function urlOf(form) {
  const given = [...new FormData(form)].filter(([, value]) => value);
  return form.getAttribute("action") + (given.length ? `?${new URLSearchParams(given)}` : "");
}

const showFailure = (error) => say(error.message);

// A refresh must not move a list that the reader has scrolled within its card.
function keepingScroll(container, replace) {
  const lists = () => [...container.querySelectorAll(".bars, .scroll, pre")];
  const places = lists().map((list) => [list.scrollLeft, list.scrollTop]);
  replace();
  for (const [index, list] of lists().entries()) list.scrollTo(...(places[index] ?? [0, 0]));
}

async function poll() {
  const isInUse = page.querySelector("select:hover, input:focus") || String(getSelection());
  if (document.hidden || isInUse || isBusy || !page.querySelector("[data-live]")) return;
  const number = latestVisit;
  const html = await (await request(address(), { isPoll: true })).text();
  if (number === latestVisit && html !== shownHtml) keepingScroll(page, () => replacePage(html));
}

page.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(link.getAttribute("href")).catch(showFailure);
});

page.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearTimeout(typingTimer);
  if (event.target.method === "get") return visit(urlOf(event.target)).catch(showFailure);
  if (isBusy) return;
  isBusy = page.inert = true;
  const focused = document.activeElement;
  await post(event.target).catch(showFailure);
  isBusy = page.inert = false;
  (focused.isConnected ? focused : page.querySelector("[data-focus]"))?.focus({ preventScroll: true });
});

page.addEventListener("change", ({ target }) => {
  if (target.matches("form[method=get] select")) visit(urlOf(target.form)).catch(showFailure);
});

page.addEventListener("input", ({ target }) => {
  if (!target.matches("form[method=get] input[type=search]")) return;
  clearTimeout(typingTimer);
  const url = urlOf(target.form);
  typingTimer = setTimeout(() => visit(url, { replace: true }).catch(showFailure), TYPING_PAUSE_MS);
});

async function start() {
  const code = location.hash.match(/^#code=(.+)/)?.[1];
  if (code) {
    history.replaceState(null, "", address());
    const { token } = await (await fetch("/session", { method: "POST", body: code })).json();
    if (token) localStorage.setItem("token", token);
  }
  await visit(address(), { replace: true, scroll: history.state?.scroll ?? 0 });
}

history.scrollRestoration = "manual";
addEventListener("popstate", () => start().catch(showFailure));
addEventListener("scrollend", rememberPlace);
setInterval(() => poll().catch(showFailure), POLL_MS);
start().catch(showFailure);
