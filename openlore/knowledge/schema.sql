-- Version 2. An upgrade runs this file too, to create what the older version lacks.

CREATE TABLE IF NOT EXISTS openlore_schema (version INTEGER NOT NULL);

CREATE TABLE IF NOT EXISTS entries (
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    tags TEXT NOT NULL,
    locked INTEGER NOT NULL,
    negated TEXT,
    projects TEXT NOT NULL,
    created_by TEXT NOT NULL,
    source TEXT NOT NULL,
    owner TEXT NOT NULL,
    path TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    content_hash TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    problem TEXT,
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    times_seen INTEGER NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    folded_key TEXT NOT NULL,
    UNIQUE (folded_key, source, owner)
);
CREATE INDEX IF NOT EXISTS entries_by_source ON entries (source);
CREATE INDEX IF NOT EXISTS entries_with_problems ON entries (source) WHERE problem IS NOT NULL;

-- The words of each entry as our tokenizer gives them, by the entry's id.
CREATE VIRTUAL TABLE IF NOT EXISTS entry_words USING fts5 (
    key, value, tags, tokenize = "porter ascii tokenchars '.+#'"
);
-- What that tokenizer made of a sample. If it now gives other words, the table is filled again.
CREATE TABLE IF NOT EXISTS entry_words_sample (words TEXT NOT NULL);

-- An entry has the vectors of one model, or none.
CREATE TABLE IF NOT EXISTS entry_vectors (
    entry_id INTEGER NOT NULL,
    chunk INTEGER NOT NULL,
    model TEXT NOT NULL,
    size INTEGER NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (entry_id, chunk)
);
CREATE INDEX IF NOT EXISTS entry_vectors_by_model ON entry_vectors (entry_id, model, size);

CREATE TRIGGER IF NOT EXISTS entry_changed AFTER UPDATE ON entries WHEN old.value != new.value BEGIN
    DELETE FROM entry_vectors WHERE entry_id = old.id;
END;
CREATE TRIGGER IF NOT EXISTS entry_removed AFTER DELETE ON entries BEGIN
    DELETE FROM entry_words WHERE rowid = old.id;
    DELETE FROM entry_vectors WHERE entry_id = old.id;
END;

-- Filed by folded key, source and owner, so that the history outlives its entry.
CREATE TABLE IF NOT EXISTS entry_events (
    id INTEGER PRIMARY KEY,
    knowledge_id INTEGER NOT NULL,
    action TEXT NOT NULL,
    previous_value TEXT,
    actor TEXT NOT NULL,
    reason TEXT,
    timestamp REAL NOT NULL,
    key TEXT NOT NULL,
    source TEXT NOT NULL,
    owner TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS entry_events_by_key ON entry_events (key, source);

CREATE TABLE IF NOT EXISTS source_states (
    source TEXT PRIMARY KEY,
    commit_sha TEXT,
    synced_at REAL,
    attempted_at REAL,
    error TEXT
);

CREATE TABLE IF NOT EXISTS entry_proposals (
    source TEXT NOT NULL,
    key TEXT NOT NULL,
    action TEXT NOT NULL,
    value TEXT NOT NULL,
    content_hash TEXT NOT NULL,
    branch TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    created_at REAL NOT NULL,
    state TEXT NOT NULL,
    pr_number INTEGER,
    pr_url TEXT,
    PRIMARY KEY (source, branch)
);

CREATE TABLE IF NOT EXISTS dismissed_conflicts (signature TEXT PRIMARY KEY);

-- What identifies the folder of each project that owns entries, should the folder be moved.
CREATE TABLE IF NOT EXISTS entry_owners (owner TEXT PRIMARY KEY, remote TEXT NOT NULL, stamp TEXT NOT NULL);
