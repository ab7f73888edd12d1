import { api } from "./api.js";
import { callLink, card, duration, el, empty, livePart, money, pager, row, select, table, tag, verdictTag, when } from "./dom.js";

const FILTERS = ["all", "runs", "live", "cached", "errors", "uncertain", "slow", "unreviewed", "reviewed", "correct", "partial", "incorrect"];

export async function calls(scope) {
  const [list, update] = callList({ ...scope, filter: "all" }, empty("No calls match", "Try another search, filter or period."));
  await update();
  const search = el("input", { type: "search", placeholder: "Search states, questions and notes", "aria-label": "Search", oninput: () => update({ q: search.value }) });
  return [row(search, select("Filter", FILTERS.map((name) => [name, name]), (filter) => update({ filter }))), list];
}

export async function evaluations(scope) {
  const advice = empty("No evaluations yet", "Run ", el("code", {}, "/jev:eval"), " or ", el("code", {}, "jev eval run"), " on labelled cases.");
  const [list, update] = callList({ ...scope, filter: "evals" }, advice);
  await update();
  return [list];
}

// A preview is the start of the state's JSON, so it cannot be parsed.
function withoutPunctuation(preview) {
  if (!preview.startsWith('{"')) return preview;
  return preview.replace(/":\[?"?/g, ": ").replace(/"?\]?,"/g, " · ").replace(/\{"|"?\]?\}+$/g, "");
}

function callList(firstTerms, whenEmpty) {
  return livePart({ ...firstTerms, limit: 50 }, async (terms, update) => {
    const page = await api("calls", terms);
    if (!page.total) return [whenEmpty];
    const rows = page.calls.map((call) => [
      callLink(call.id, when(call.ts)),
      [call.job && tag(call.job), " ", call.error ? tag("failed", "bad") : call.cached && tag("cached", "good"), " ", verdictTag(call.verdict)],
      callLink(call.id, withoutPunctuation(call.preview ?? call.id)),
      el("span", { class: call.error ? "bad" : "quiet" }, call.error ?? call.answers),
      duration(call.latency_ms),
      money(call.cost_usd),
    ]);
    return [card(null, table(["When", "", "State", "Answers", "Took", "Cost"], rows, [2, 3]), pager(page, terms, rows.length, (offset) => update({ offset })))];
  });
}
