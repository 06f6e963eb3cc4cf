CREATE TABLE openlore_schema (version INTEGER NOT NULL);
INSERT INTO openlore_schema VALUES (1);

CREATE TABLE entries (
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    tags TEXT NOT NULL,
    locked INTEGER NOT NULL,
    negated TEXT,
    projects TEXT NOT NULL,
    created_by TEXT NOT NULL,
    source TEXT NOT NULL,
    path TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    content_hash TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    problem TEXT,
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    times_seen INTEGER NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    UNIQUE (key, source)
);
CREATE INDEX entries_by_source ON entries (source);
CREATE INDEX entries_with_problems ON entries (source) WHERE problem IS NOT NULL;

CREATE VIRTUAL TABLE entry_words USING fts5 (
    key, value, tags,
    content = entries, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
);

-- An entry has the vectors of one model, or none.
CREATE TABLE entry_vectors (
    entry_id INTEGER NOT NULL,
    chunk INTEGER NOT NULL,
    model TEXT NOT NULL,
    size INTEGER NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (entry_id, chunk)
);
CREATE INDEX entry_vectors_by_model ON entry_vectors (entry_id, model, size);

CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
    INSERT INTO entry_words (rowid, key, value, tags) VALUES (new.id, new.key, new.value, new.tags);
END;
CREATE TRIGGER entry_changed AFTER UPDATE ON entries
WHEN old.value != new.value OR old.tags != new.tags BEGIN
    INSERT INTO entry_words (entry_words, rowid, key, value, tags)
        VALUES ('delete', old.id, old.key, old.value, old.tags);
    INSERT INTO entry_words (rowid, key, value, tags) VALUES (new.id, new.key, new.value, new.tags);
    DELETE FROM entry_vectors WHERE entry_id = old.id AND old.value != new.value;
END;
CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
    INSERT INTO entry_words (entry_words, rowid, key, value, tags)
        VALUES ('delete', old.id, old.key, old.value, old.tags);
    DELETE FROM entry_vectors WHERE entry_id = old.id;
END;

-- By key and source, so that it outlives the entry.
CREATE TABLE entry_events (
    id INTEGER PRIMARY KEY,
    knowledge_id INTEGER NOT NULL,
    action TEXT NOT NULL,
    previous_value TEXT,
    actor TEXT NOT NULL,
    reason TEXT,
    timestamp REAL NOT NULL,
    key TEXT NOT NULL,
    source TEXT NOT NULL
);
CREATE INDEX entry_events_by_key ON entry_events (key, source);

CREATE TABLE source_states (
    source TEXT PRIMARY KEY,
    commit_sha TEXT,
    synced_at REAL,
    attempted_at REAL,
    error TEXT
);

CREATE TABLE entry_proposals (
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

CREATE TABLE dismissed_conflicts (signature TEXT PRIMARY KEY);
