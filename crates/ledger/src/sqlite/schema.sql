-- Format 1. docs/ledger.md describes it.

CREATE TABLE streams (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    seq INTEGER NOT NULL,
    hash BLOB NOT NULL,
    key BLOB NOT NULL,
    erased INTEGER NOT NULL,
    position INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    active_at INTEGER NOT NULL
);

CREATE TABLE commits (
    position INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    hash BLOB NOT NULL,
    lines TEXT NOT NULL,
    short_bodies BLOB NOT NULL,
    UNIQUE (stream, seq)
);

CREATE TABLE bodies (stream INTEGER NOT NULL, hash BLOB NOT NULL, bytes BLOB NOT NULL, UNIQUE (stream, hash));

-- Not WITHOUT ROWID: these rows can be large, and SQLite would read all of one to compare its key.
CREATE TABLE stream_rows (stream INTEGER NOT NULL, key TEXT NOT NULL, bytes BLOB NOT NULL, UNIQUE (stream, key));

CREATE TABLE shared_rows (key TEXT PRIMARY KEY, version INTEGER NOT NULL, bytes BLOB NOT NULL) WITHOUT ROWID;

CREATE TABLE tallies (
    span INTEGER,
    at INTEGER,
    name TEXT,
    label TEXT,
    amount INTEGER NOT NULL,
    PRIMARY KEY (span, at, name, label)
) WITHOUT ROWID;

CREATE TABLE kinds (kind TEXT, block INTEGER, PRIMARY KEY (kind, block)) WITHOUT ROWID;

CREATE TABLE checkpoints (number INTEGER PRIMARY KEY, json TEXT NOT NULL);

CREATE TABLE secrets (name TEXT PRIMARY KEY, bytes BLOB NOT NULL) WITHOUT ROWID;
