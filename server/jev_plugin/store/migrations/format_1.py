"""The first schema."""

SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE answers (
    key BLOB PRIMARY KEY, answer TEXT NOT NULL, input_tokens REAL NOT NULL, output_tokens REAL NOT NULL,
    created_at INTEGER NOT NULL, used_at INTEGER NOT NULL, work BLOB
) WITHOUT ROWID;

CREATE INDEX answers_by_use ON answers (used_at);

CREATE TABLE aliases (
    endpoint TEXT NOT NULL, name TEXT NOT NULL, version TEXT NOT NULL, seen_at INTEGER NOT NULL,
    PRIMARY KEY (endpoint, name)
) WITHOUT ROWID;

CREATE TABLE layout_checks (key BLOB PRIMARY KEY, report TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE ledger (
    ts INTEGER NOT NULL, day TEXT NOT NULL, project TEXT NOT NULL, job TEXT NOT NULL, model TEXT NOT NULL,
    call_id TEXT, request_id TEXT,
    answered INTEGER NOT NULL, cache_hits INTEGER NOT NULL, errors INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost_usd REAL NOT NULL,
    unconfirmed_usd REAL NOT NULL, saved_input_tokens INTEGER NOT NULL, saved_usd REAL NOT NULL,
    live_latency_ms REAL NOT NULL
);

CREATE INDEX ledger_by_time ON ledger (ts);

CREATE TABLE ledger_hours (
    hour INTEGER NOT NULL, day TEXT NOT NULL, project TEXT NOT NULL, job TEXT NOT NULL, model TEXT NOT NULL,
    answered INTEGER NOT NULL, cache_hits INTEGER NOT NULL, errors INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost_usd REAL NOT NULL,
    unconfirmed_usd REAL NOT NULL, saved_input_tokens INTEGER NOT NULL, saved_usd REAL NOT NULL,
    live_latency_ms REAL NOT NULL,
    PRIMARY KEY (day, project, job, model, hour)
) WITHOUT ROWID;

CREATE TRIGGER ledger_adds_to_its_hour AFTER INSERT ON ledger BEGIN
    INSERT INTO ledger_hours VALUES (
        new.ts / 3600000, new.day, new.project, new.job, new.model, new.answered, new.cache_hits, new.errors,
        new.input_tokens, new.output_tokens, new.cost_usd, new.unconfirmed_usd, new.saved_input_tokens,
        new.saved_usd, new.live_latency_ms
    ) ON CONFLICT DO UPDATE SET
        answered = answered + excluded.answered, cache_hits = cache_hits + excluded.cache_hits,
        errors = errors + excluded.errors, input_tokens = input_tokens + excluded.input_tokens,
        output_tokens = output_tokens + excluded.output_tokens, cost_usd = cost_usd + excluded.cost_usd,
        unconfirmed_usd = unconfirmed_usd + excluded.unconfirmed_usd,
        saved_input_tokens = saved_input_tokens + excluded.saved_input_tokens,
        saved_usd = saved_usd + excluded.saved_usd, live_latency_ms = live_latency_ms + excluded.live_latency_ms;
END;

CREATE TABLE context_hours (
    hour INTEGER PRIMARY KEY, read_tokens INTEGER NOT NULL, exchanged_tokens INTEGER NOT NULL
);

CREATE TABLE texts (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, body TEXT NOT NULL);

CREATE TABLE calls (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, ts INTEGER NOT NULL, project TEXT NOT NULL,
    job TEXT NOT NULL, listed INTEGER NOT NULL, has_text INTEGER NOT NULL, session TEXT NOT NULL, client TEXT,
    requested_model TEXT, resolved_model TEXT, request_id TEXT, cached INTEGER NOT NULL, forced INTEGER NOT NULL,
    status INTEGER NOT NULL, error TEXT, latency_ms REAL NOT NULL, attempts INTEGER,
    input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cost_usd REAL NOT NULL,
    question_count INTEGER NOT NULL, certainty REAL, state_hash TEXT, questions_hash TEXT,
    state_id INTEGER, questions_id INTEGER, verdict TEXT, reviewed_at INTEGER, answers TEXT
);

CREATE INDEX calls_by_time ON calls (ts);

CREATE TABLE runs (
    seq INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE, work BLOB, progress TEXT NOT NULL,
    item_count INTEGER NOT NULL, details TEXT NOT NULL
);

CREATE TABLE item_texts (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, body TEXT);

CREATE TABLE run_items (
    run INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, position INTEGER NOT NULL, ref TEXT NOT NULL,
    status TEXT NOT NULL, outcome TEXT NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE run_answers (
    run INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, question INTEGER NOT NULL, position INTEGER NOT NULL,
    decision INTEGER NOT NULL, value REAL NOT NULL, certainty REAL NOT NULL, gate INTEGER, label INTEGER,
    inherited INTEGER, disputed INTEGER NOT NULL DEFAULT 0, reviewed INTEGER NOT NULL DEFAULT 0,
    text_id INTEGER NOT NULL, part TEXT,
    PRIMARY KEY (run, question, position)
) WITHOUT ROWID;

CREATE INDEX answers_by_certainty ON run_answers (run, certainty, position);

CREATE INDEX reviewed_answers ON run_answers (run, question, position, decision, label, disputed, reviewed)
    WHERE reviewed;

CREATE TABLE outputs (path BLOB PRIMARY KEY, content BLOB NOT NULL, complete INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE reviews (
    seq INTEGER PRIMARY KEY, call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, position INTEGER NOT NULL,
    ts INTEGER NOT NULL, author TEXT NOT NULL, audit INTEGER NOT NULL, withdraws INTEGER NOT NULL,
    verdict TEXT, note TEXT, expected TEXT NOT NULL
);

CREATE INDEX reviews_by_target ON reviews (call, position);

CREATE TABLE labels (
    call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE, position INTEGER NOT NULL, question TEXT NOT NULL,
    wording TEXT NOT NULL, subject TEXT NOT NULL, is_right INTEGER NOT NULL, outcome INTEGER, author TEXT NOT NULL,
    implied INTEGER NOT NULL, audit INTEGER NOT NULL, ts INTEGER NOT NULL,
    PRIMARY KEY (call, position, question)
) WITHOUT ROWID;

CREATE TABLE imported (origin TEXT PRIMARY KEY) WITHOUT ROWID;
"""
