import { dot, plot } from "./charts.js";
import { card, columns, count, el, figures, hint, interval, outcomeName, percent, rate, svg, table, tag } from "./dom.js";

const SHARES = { range: [0, 1], ticks: [0, 0.25, 0.5, 0.75, 1], label: percent };

export function evaluation(report) {
  const { counts, against_baseline: change } = report;
  return [
    figures(["Passed", count(counts.passed), `of ${count(counts.total)}`], ["Failed", count(counts.failed), "wrong answers"], ["Errors", count(counts.errors), "no answer"],
      ...(change ? [["Against the baseline", change.verdict, `${change.fixed?.count ?? 0} fixed, ${change.broke?.count ?? 0} broke`]] : [])),
    change?.questions && comparison(change.questions),
    (report.tuned || report.shortfalls) && thresholds(report),
    report.metrics.filter((metrics) => metrics.coverage_curve).map((metrics) => [
      el("h1", {}, metrics.question),
      columns(metrics.reliability && reliability(metrics), tradeOff(metrics)),
      scores(metrics),
    ]),
    report.worst && card("The surest mistakes", table(["Case", "Expected", "Got", "Probability"],
      report.worst.map((each) => [each.id, outcomeName(each.expected), String(each.got), each.p.toFixed(2)]))),
  ];
}

function comparison(questions) {
  const tones = { better: "good", worse: "bad" };
  const line = (name, verdict, each) => [name, tag(verdict, tones[verdict]), rate(each.before), rate(each.after), String(each.p_value)];
  const rows = questions.flatMap((each) => {
    const name = each.question ?? "The question";
    const drops = (each.recall_drops ?? []).map((drop) => line(`${name}: recall of ${drop.label ?? "a rare label"}`, "worse", drop));
    return [line(name, each.verdict, each), ...drops];
  });
  return card("Each question against the baseline", table(["Question", "Verdict", "Before", "After", "p"], rows));
}

function thresholds({ tuned = [], shortfalls = [] }) {
  const measures = { accept: "precision", reject: "recall" };
  const saved = tuned.flatMap((each) => Object.entries(measures).filter(([side]) => each[side] != null).map(([side, measure]) =>
    [each.question, `${side} ${each[side]}`, promise(measure, each.guarantee)]));
  const missing = shortfalls.map((each) => [each.question, tag(`no ${each.side}`, "warn"), shortfall(measures[each.side], each)]);
  return card("Thresholds", table(["Question", "Saved", "Guarantee"], [...saved, ...missing], [2]));
}

function promise(measure, guarantee) {
  if (!guarantee) return "None: tuned by 0.1.0.";
  return `A ${measure} of at least ${guarantee[measure]}, with ${percent(guarantee.confidence)} confidence (n = ${guarantee.n}).`;
}

function shortfall(measure, each) {
  if (each.too_few_negatives) return "Too few labels say no.";
  const supported = each.can_promise ? `a ${measure} of ${each.can_promise}` : `no useful ${measure}`;
  const advice = each.more_labels ? ` Reaching it would take about ${count(each.more_labels)} more.` : "";
  return `The labels can promise ${supported}, not ${each.target}.${advice}`;
}

function reliability(metrics) {
  const chart = plot("Reliability", SHARES, SHARES, (x, y) => [
    svg("line", { class: "rule quiet", x1: x(0), y1: y(0), x2: x(1), y2: y(1) }),
    metrics.reliability.map((bin) => [
      svg("line", { class: "whisker accent", x1: x(bin.predicted), x2: x(bin.predicted), y1: y(bin.interval[0]), y2: y(bin.interval[1]) }),
      dot(x(bin.predicted), y(bin.value), 3 + Math.log10(bin.n) * 2, "accent", `Said ${percent(bin.predicted)}, was ${percent(bin.value)} (${interval(bin)})`),
    ]),
  ]);
  return card("Reliability", chart, hint("Across: the probability given. Up: how often it was so. On the diagonal, the probabilities mean what they say."));
}

function tradeOff({ coverage_curve: curve, automate }) {
  const chart = plot("Accuracy against coverage", SHARES, SHARES, (x, y, rule) => [
    rule(automate.target, `target ${percent(automate.target)}`, "warn"),
    svg("polyline", { class: "trace accent", points: curve.map((point) => `${x(point.coverage)},${y(point.accuracy.value)}`).join(" ") }),
    curve.map((point) => dot(x(point.coverage), y(point.accuracy.value), 3.5, "accent",
      `From probability ${point.from_probability}: ${percent(point.coverage)} of cases, ${percent(point.accuracy.value)} right (${interval(point.accuracy)})`)),
  ]);
  const reach = automate.coverage ? `From probability ${automate.from_probability}, ${percent(automate.coverage)} of these cases meet the target.` : "No threshold meets the target.";
  return card("Threshold trade-off", chart, hint("Across: the share of cases decided, surest first. Up: how many of those are right. ", reach));
}

function scores(metrics) {
  const labels = Object.entries(metrics.by_label ?? (metrics.precision ? { yes: metrics } : {}));
  // The report has the worst first, but JavaScript reorders keys that are numbers, such as a score's levels.
  labels.sort(([, a], [, b]) => (a.f1.interval?.[1] ?? 1) - (b.f1.interval?.[1] ?? 1));
  const means = [["Brier score", metrics.brier], ["Mean distance", metrics.mean_distance]].filter(([, mean]) => mean);
  return card(["Accuracy ", rate(metrics.accuracy)],
    labels.length > 0 && table(["Label", "Precision", "Recall", "F1"], labels.map(([name, each]) => [name, rate(each.precision), rate(each.recall), rate(each.f1)])),
    hint([...means.map(([name, mean]) => `${name} ${mean.value}`), ...(metrics.confused ?? []).map((pair) => `${pair.count} × ${pair.expected} taken for ${pair.got}`)].join(" · ")));
}
