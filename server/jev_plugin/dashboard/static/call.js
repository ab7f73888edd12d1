import { answerCard, stateCard } from "./answers.js";
import { api } from "./api.js";
import { card, columns, count, duration, el, hint, money, row, tag, verdictTag, when } from "./dom.js";
import { evaluation } from "./evaluation.js";
import { run } from "./run.js";

export async function call(_scope, id) {
  const page = await api("call", { call_id: id });
  const facts = [when(page.ts), page.resolved_model ?? page.requested_model, duration(page.latency_ms), `${count(page.input_tokens)} tokens`,
    money(page.cost_usd), page.client, !page.run && page.attempts > 1 && `${page.attempts} attempts`, page.request_id];
  const reviewLink = (page.distributions || page.answers) && el("a", { class: "push", href: `#/review/${encodeURIComponent(id)}` }, "Review this");
  const head = [
    el("div", {}, row(el("h1", {}, id), page.run && tag(page.run.status), page.cached && tag("cached", "good"), verdictTag(page.verdict), reviewLink),
      hint(facts.filter(Boolean).join(" · "))),
    page.error && card("It failed", el("p", { class: "bad" }, page.error)),
  ];
  if (page.report) return [head, evaluation(page.report)];
  if (page.distributions) return [head, await run(page)];
  const answers = Object.entries(page.answers ?? {}).map(([name, answer]) =>
    answerCard(name, page.questions?.[name], answer, { label: page.expected?.[name] }));
  const review = page.reviewed_at && card(`Reviewed by: ${page.reviewed_by}`, el("pre", {}, page.note ?? "No note."), page.expected && hint("The right answers are outlined."));
  return [head, columns(el("div", { class: "stack" }, stateCard("State", page.state), review), answers.length > 0 && el("div", { class: "stack" }, answers))];
}
