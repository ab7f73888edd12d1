import { api } from "./api.js";
import { bars, dot, fromZero, plot } from "./charts.js";
import { callLink, card, columns, count, duration, el, empty, figures, hint, money, percent, rate, svg, table, when } from "./dom.js";

const DAY_MS = 86_400_000;

// To the same precision as the command line, so that neither rounds it again.
const cachedShare = ({ answers, hit_rate: share }) => (answers ? `${(share * 100).toFixed(1)}%` : "–");

export async function overview(scope) {
  const { usage, stats, dots } = await api("overview", scope);
  if (!usage.calls && !stats.calls) {
    return [empty("No calls in this period", "Ask something with ", el("code", {}, "/jev:ask"), " or ", el("code", {}, "jev ask"), ", or choose a longer period.")];
  }
  const latency = stats.performance.live_latency_ms;
  return [
    figures(
      ["From the cache", cachedShare(stats.efficiency), `${count(stats.efficiency.cached_answers)} of ${count(stats.efficiency.answers)} answers`],
      ["Spent", money(usage.cost_usd), `${count(usage.input_tokens)} tokens, all projects`],
      ["Spent today", money(usage.today.cost_usd), `${cachedShare(usage.today)} cached, ${money(usage.budget.left_usd)} of ${money(usage.budget.daily_usd)} left, all projects`],
      ["Typical latency", duration(latency.p50), `95th percentile ${duration(latency.p95)}`],
      ["Re-sent states", count(usage.resent_states.calls), usage.resent_states.calls ? callLink(usage.resent_states.examples[0], "could have been batched") : "nothing to batch"],
      ["Context avoided", count(usage.context_avoided.estimated_tokens), "agent tokens, estimated"],
    ),
    columns(spendByDay(usage, scope.days), latencyOfCalls(dots, latency)),
    columns(accuracyCard(stats.quality.by_question), whereItWent(usage)),
  ];
}

export function accuracyCard(questions) {
  if (!questions.length) return card("Accuracy", hint("Nothing has been reviewed yet. A few minutes in the review queue gives a first figure."));
  return card("Accuracy",
    table(["Question", "All reviews", "Random audit"], questions.map((row) => [row.question, rate(row), rate(row.audit)]), [0]),
    hint("Reviews start with the doubtful answers, so only the random audit describes the whole."));
}

function spendByDay({ by_day: spent, budget }, days) {
  const dates = Array.from({ length: days + 1 }, (_, n) => new Date(Date.now() - (days - n) * DAY_MS));
  const costs = dates.map((date) => spent.find((row) => row.day === date.toLocaleDateString("sv"))?.cost_usd ?? 0);
  const most = Math.max(...costs, 1e-5);
  // A budget far above the spend would flatten every bar.
  const showsBudget = budget.daily_usd < most * 20;
  const label = (n) => dates[n].toLocaleDateString([], { month: "short", day: "numeric" });
  const ticks = dates.map((_, n) => n).filter((n) => (days - n) % Math.ceil(dates.length / 4) === 0);
  const chart = plot("Spend by day", { range: [-0.5, days + 0.5], ticks, label }, fromZero(showsBudget ? Math.max(most, budget.daily_usd) : most, money),
    (x, y, rule) => [
      costs.map((cost, n) => cost > 0 && svg("rect",
        { class: "mark accent", x: x(n - 0.35), width: x(0.7) - x(0), y: Math.min(y(cost), y(0) - 1), height: Math.max(1, y(0) - y(cost)), rx: 2 },
        svg("title", {}, `${label(n)}: ${money(cost)}`))),
      showsBudget && rule(budget.daily_usd, "daily budget", "warn"),
    ]);
  const share = budget.daily_usd ? most / budget.daily_usd : 1;
  return card("Spend by day", chart, hint(`The dearest day used ${share < 0.01 ? "under 1%" : percent(share)} of the ${money(budget.daily_usd)} daily budget.`));
}

function latencyOfCalls(dots, latency) {
  if (!dots.length) return card("Latency of each call", hint("There are no single calls in this period."));
  const [first, last] = [dots.at(-1).ts, dots[0].ts];
  const margin = (last - first) / 40 || 1000;
  const tone = (call) => (call.failed ? "bad" : call.retried ? "warn" : call.cached ? "good faint" : "accent faint");
  const standsOut = (call) => Number(Boolean(call.failed || call.retried));
  const chart = plot("Latency of each call", { range: [first - margin, last + margin], ticks: [...new Set([first, last])], label: when },
    fromZero(Math.max(1, latency.p95 ?? 0, ...dots.map((call) => call.latency_ms)), duration),
    (x, y, rule) => [
      dots.toSorted((a, b) => standsOut(a) - standsOut(b)).map((call) => svg("a", { href: `#/call/${encodeURIComponent(call.id)}`, tabindex: -1 },
        dot(x(call.ts), y(call.latency_ms), standsOut(call) ? 5 : 3, tone(call), `${when(call.ts)}, ${duration(call.latency_ms)}`))),
      latency.p95 != null && rule(latency.p95, "", "quiet"),
    ]);
  const key = [["accent", "live"], ["good", "cached"], ["warn", "retried"], ["bad", "failed"]];
  return card(`Latency of the latest ${count(dots.length)} calls`, chart, hint(key.map(([colour, name]) => [el("span", { class: colour }, "● "), `${name} \u2003`]), "┄\u00a095th\u00a0percentile of all requests"));
}

function whereItWent(usage) {
  const group = (title, rows, name) => [el("p", { class: "quiet small" }, title),
    bars(rows.map((row) => ({ label: row[name], share: row.cost_usd / (usage.cost_usd || 1), text: money(row.cost_usd) })))];
  return card("Where it went", group("By job", usage.by_job, "job"), group("By project", usage.by_project, "project"),
    group("By model", usage.models, "resolved_model"), hint(`The cache saved ${money(usage.saved_usd)}.`));
}
