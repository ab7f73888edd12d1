"""Format 3: a run keeps its source's columns, an audit's draws are remembered, and the ledger counts answers."""

RUNS = """
CREATE TABLE run_columns (
    run INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, name TEXT NOT NULL, start INTEGER NOT NULL,
    block BLOB NOT NULL,
    PRIMARY KEY (run, name, start)
);

CREATE TABLE run_pairs (run INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, pairs TEXT NOT NULL);

CREATE TABLE audit_draws (
    population TEXT NOT NULL, position INTEGER NOT NULL, rank INTEGER, ends_sample INTEGER NOT NULL,
    PRIMARY KEY (population, position)
) WITHOUT ROWID;

INSERT INTO audit_draws SELECT id, position, NULL, 0 FROM reviewed_items JOIN calls ON seq = run WHERE audit;

ALTER TABLE reviewed_items DROP COLUMN audit;
"""

# Earlier formats counted only requests. A job that is still in the history gives its number of answers, and a map
# also how many were cached. Otherwise each request stands for one answer, and the tokens saved give the cached share.
# Earlier formats also left charges behind when their calls moved to another project.
LEDGER = """
DROP TRIGGER ledger_adds_to_its_hour;

ALTER TABLE ledger ADD COLUMN live_answers INTEGER NOT NULL DEFAULT 0;

ALTER TABLE ledger ADD COLUMN cached_answers INTEGER NOT NULL DEFAULT 0;

ALTER TABLE ledger_hours ADD COLUMN live_answers INTEGER NOT NULL DEFAULT 0;

ALTER TABLE ledger_hours ADD COLUMN cached_answers INTEGER NOT NULL DEFAULT 0;

CREATE TABLE latency_hours (
    hour INTEGER NOT NULL, project TEXT NOT NULL, rounded_ms REAL NOT NULL,
    requests INTEGER NOT NULL, slowest_ms REAL NOT NULL,
    PRIMARY KEY (hour, project, rounded_ms)
) WITHOUT ROWID;

WITH jobs AS (
    SELECT call_id, max(rowid) AS last_row, sum(answered) AS requests,
        iif(sum(answered), total(saved_input_tokens) / max(1, sum(saved_input_tokens + input_tokens)), 1) AS share
    FROM ledger GROUP BY coalesce(call_id, rowid) HAVING sum(answered + cache_hits)
), counted AS (
    SELECT last_row, share, json_extract(tally, '$.counts.cached') * question_count AS cached, coalesce(
        CASE job
            WHEN 'map' THEN json_extract(tally, '$.counts.judged') * question_count
            WHEN 'eval' THEN json_extract(details, '$.counts.passed') + json_extract(details, '$.counts.failed')
            ELSE question_count
        END, max(1, requests)) AS answers
    FROM jobs LEFT JOIN calls ON id = call_id LEFT JOIN runs USING (seq) LEFT JOIN run_tallies ON run = seq
)
UPDATE ledger SET cached_answers = coalesce(cached, round(answers * share)),
    live_answers = answers - coalesce(cached, round(answers * share))
FROM counted WHERE ledger.rowid = last_row;

UPDATE ledger_hours SET live_answers = answered, cached_answers = cache_hits;

UPDATE ledger_hours SET live_answers = live, cached_answers = cached
FROM (
    SELECT day, project, job, model, ts / 3600000 AS hour, sum(live_answers) AS live, sum(cached_answers) AS cached
    FROM ledger GROUP BY 1, 2, 3, 4, 5
) AS sums
WHERE (ledger_hours.day, ledger_hours.project, ledger_hours.job, ledger_hours.model, ledger_hours.hour)
    = (sums.day, sums.project, sums.job, sums.model, sums.hour);

CREATE TEMP TABLE moves AS
SELECT ledger.project AS old_project, max(calls.project) AS new_project FROM ledger JOIN calls ON id = call_id
WHERE ledger.project NOT IN (SELECT project FROM calls) GROUP BY 1;

UPDATE ledger SET project = new_project FROM moves WHERE project = old_project;

CREATE TEMP TABLE moved_hours AS
SELECT hour, day, coalesce(new_project, project), job, model, sum(answered), sum(cache_hits), sum(errors),
    sum(input_tokens), sum(output_tokens), sum(cost_usd), sum(unconfirmed_usd), sum(saved_input_tokens),
    sum(saved_usd), sum(live_latency_ms), sum(live_answers), sum(cached_answers)
FROM ledger_hours LEFT JOIN moves ON project = old_project GROUP BY 1, 2, 3, 4, 5;

DELETE FROM ledger_hours;

INSERT INTO ledger_hours SELECT * FROM moved_hours;

DROP TABLE moves;

DROP TABLE moved_hours;

INSERT INTO latency_hours
SELECT ts / 3600000, project, CAST(printf('%.1e', live_latency_ms) AS REAL), count(*), max(live_latency_ms)
FROM ledger WHERE answered GROUP BY 1, 2, 3;

CREATE TRIGGER ledger_adds_to_its_hour AFTER INSERT ON ledger BEGIN
    INSERT INTO ledger_hours VALUES (
        new.ts / 3600000, new.day, new.project, new.job, new.model, new.answered, new.cache_hits, new.errors,
        new.input_tokens, new.output_tokens, new.cost_usd, new.unconfirmed_usd, new.saved_input_tokens,
        new.saved_usd, new.live_latency_ms, new.live_answers, new.cached_answers
    ) ON CONFLICT DO UPDATE SET
        answered = answered + excluded.answered, cache_hits = cache_hits + excluded.cache_hits,
        errors = errors + excluded.errors, input_tokens = input_tokens + excluded.input_tokens,
        output_tokens = output_tokens + excluded.output_tokens, cost_usd = cost_usd + excluded.cost_usd,
        unconfirmed_usd = unconfirmed_usd + excluded.unconfirmed_usd,
        saved_input_tokens = saved_input_tokens + excluded.saved_input_tokens,
        saved_usd = saved_usd + excluded.saved_usd, live_latency_ms = live_latency_ms + excluded.live_latency_ms,
        live_answers = live_answers + excluded.live_answers, cached_answers = cached_answers + excluded.cached_answers;
END;

CREATE TRIGGER ledger_adds_its_latency AFTER INSERT ON ledger WHEN new.answered BEGIN
    INSERT INTO latency_hours VALUES (
        new.ts / 3600000, new.project, CAST(printf('%.1e', new.live_latency_ms) AS REAL), 1, new.live_latency_ms
    ) ON CONFLICT DO UPDATE SET requests = requests + 1, slowest_ms = max(slowest_ms, excluded.slowest_ms);
END;
"""
