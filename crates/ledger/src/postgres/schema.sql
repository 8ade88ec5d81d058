-- Format 1. docs/postgres.md describes it.
--
-- Names and keys are bytea, since they may hold any character and must sort by byte.

CREATE TABLE format (version bigint NOT NULL);

CREATE SEQUENCE positions;

-- A key as an index holds it: a B-tree entry has room for about 2,700 bytes.
CREATE FUNCTION slot(key bytea) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN length(key) <= 1024 THEN key ELSE substr(key, 1, 1024) || sha256(key) END
$$;

-- Whether a key starts with a prefix, in a form that an index on its slot can serve. UTF-8 has no byte 0xFF.
CREATE FUNCTION under(key bytea, prefix bytea) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT seamgate.slot(key) >= substr(prefix, 1, 1023) AND seamgate.slot(key) < substr(prefix, 1, 1023) || '\xff'::bytea
        AND substr(key, 1, length(prefix)) = prefix
$$;

CREATE TABLE streams (
    id bigint PRIMARY KEY,
    name bytea NOT NULL UNIQUE,
    seq bigint NOT NULL,
    hash bytea NOT NULL,
    key bytea NOT NULL,
    erased bigint NOT NULL,
    position bigint NOT NULL,
    started_at bigint NOT NULL,
    active_at bigint NOT NULL
) WITH (fillfactor = 80);

CREATE TABLE commits (
    position bigint PRIMARY KEY,
    stream bigint NOT NULL,
    seq bigint NOT NULL,
    hash bytea NOT NULL,
    lines bytea NOT NULL,
    short_bodies bytea NOT NULL,
    UNIQUE (stream, seq)
);

CREATE TABLE bodies (stream bigint, hash bytea, bytes bytea NOT NULL, PRIMARY KEY (stream, hash));

CREATE TABLE stream_rows (stream bigint NOT NULL, key bytea NOT NULL, bytes bytea NOT NULL) WITH (fillfactor = 80);
CREATE UNIQUE INDEX stream_rows_slot ON stream_rows (stream, slot(key));

CREATE TABLE shared_rows (key bytea NOT NULL, version bigint NOT NULL, bytes bytea NOT NULL) WITH (fillfactor = 80);
CREATE UNIQUE INDEX shared_rows_slot ON shared_rows (slot(key));

-- A counter has a row in each lane, so that nodes seldom wait for one another's.
CREATE TABLE tallies (
    span bigint NOT NULL,
    at bigint NOT NULL,
    name bytea NOT NULL,
    label bytea NOT NULL,
    amount bigint NOT NULL,
    lane integer NOT NULL DEFAULT pg_backend_pid() % 16
) WITH (fillfactor = 80);
CREATE UNIQUE INDEX ON tallies (name, span, at, slot(label), lane);

CREATE TABLE kinds (kind bytea, block bigint, PRIMARY KEY (kind, block));

CREATE TABLE checkpoints (number bigint PRIMARY KEY, json bytea NOT NULL);

CREATE TABLE secrets (name bytea PRIMARY KEY, bytes bytea NOT NULL);

-- The planner's samples would keep copies of erased text.
ALTER TABLE streams ALTER key SET STATISTICS 0;
ALTER TABLE commits ALTER short_bodies SET STATISTICS 0;
ALTER TABLE bodies ALTER bytes SET STATISTICS 0;
ALTER TABLE stream_rows ALTER key SET STATISTICS 0, ALTER bytes SET STATISTICS 0;
ALTER INDEX stream_rows_slot ALTER 2 SET STATISTICS 0;

-- Every append holds this lock shared. Taking it alone waits for those under way, until the transaction ends.
CREATE FUNCTION pause_appends() RETURNS void LANGUAGE sql AS $$ SELECT pg_advisory_xact_lock(1399153005, 1) $$;

-- Nodes commit side by side, and so out of order. No commit can later appear at or below this position.
CREATE FUNCTION horizon() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pause_appends();
    RETURN (SELECT coalesce(max(position), 0) FROM commits);
END $$;

-- Commits a group of transactions that do not depend on one another, and gives each one's position, or NULL for a
-- conflict. It is one statement, so a node that dies holds no lock.
--
-- Each line of arguments is a table, by columns. A `_by` column numbers the transaction that a row belongs to.
CREATE FUNCTION append(
    locks bigint[], lock_alone boolean[],
    names bytea[], ids bigint[], seen bytea[], counts bigint[], times bigint[], removals integer[],
    seqs bigint[], hashes bytea[], body_keys bytea[], erasures bigint[], events bytea[], shorts bytea[],
    read_keys bytea[], read_versions bigint[],
    read_by integer[], read_of integer[],
    body_by integer[], body_hashes bytea[], body_bytes bytea[],
    row_by integer[], row_keys bytea[], row_bytes bytea[],
    write_by integer[], write_keys bytea[], write_bytes bytea[],
    tally_by integer[], tally_names bytea[], tally_labels bytea[], tally_amounts bigint[],
    event_kinds bytea[]
) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    moved bigint[];
    stale bigint[];
    placed bigint[] := array_fill(NULL::bigint, ARRAY[cardinality(names)]);
    total bigint := 0;
    first bigint;
    last bigint;
BEGIN
    -- The locks come sorted, which rules out deadlock. None are given for a transaction that would need too many.
    IF cardinality(locks) = 0 THEN
        PERFORM pause_appends();
    END IF;
    PERFORM pg_advisory_xact_lock_shared(1399153005, 1);
    PERFORM CASE WHEN alone THEN pg_advisory_xact_lock(lock) ELSE pg_advisory_xact_lock_shared(lock) END
    FROM unnest(locks, lock_alone) u (lock, alone);

    moved := ARRAY(
        SELECT n FROM unnest(read_keys, read_versions) WITH ORDINALITY u (key, version, n)
        WHERE version <> coalesce((SELECT r.version FROM shared_rows r WHERE slot(r.key) = slot(u.key)), 0));
    stale := ARRAY(
        SELECT n FROM unnest(names, seen) WITH ORDINALITY u (name, hash, n)
        WHERE hash IS DISTINCT FROM (SELECT s.hash FROM streams s WHERE s.name = u.name)
        UNION ALL
        SELECT n FROM unnest(read_by, read_of) u (n, read) WHERE read = ANY (moved));
    FOR n IN 1..cardinality(names) LOOP
        IF n <> ALL (stale) THEN
            total := total + counts[n];
            placed[n] := total;
        END IF;
    END LOOP;
    IF total = 0 THEN
        RETURN placed;
    END IF;

    -- Positions are taken under the locks, so of two transactions that touch one row, the earlier has the lower.
    PERFORM pg_advisory_lock(1399153005, 2);
    first := nextval('positions');
    last := setval('positions', first + total - 1);
    PERFORM pg_advisory_unlock(1399153005, 2);
    FOR n IN 1..cardinality(names) LOOP
        placed[n] := placed[n] + first - 1;
        ids[n] := CASE WHEN placed[n] IS NOT NULL THEN coalesce(ids[n], placed[n]) END;
    END LOOP;

    -- A removal of 1 takes a stream's content, and one of 2 its events too. Neither counts as activity.
    IF 0 < ANY (removals) THEN
        DELETE FROM bodies USING unnest(ids, removals) u (id, removal) WHERE stream = id AND removal > 0;
        DELETE FROM stream_rows USING unnest(ids, removals) u (id, removal) WHERE stream = id AND removal > 0;
        DELETE FROM commits USING unnest(ids, removals) u (id, removal) WHERE stream = id AND removal > 1;
        UPDATE commits SET short_bodies = '' FROM unnest(ids, removals) u (id, removal)
        WHERE stream = id AND removal = 1 AND short_bodies <> '';
    END IF;
    INSERT INTO streams
    SELECT id, name, seq, hash, key, 0, id, at, at
    FROM unnest(ids, placed, names, seqs, hashes, body_keys, times) u (id, position, name, seq, hash, key, at)
    WHERE id = position;
    UPDATE streams s SET seq = u.seq, hash = u.hash, key = u.key, erased = u.erased,
        position = CASE removal WHEN 0 THEN u.position WHEN 1 THEN s.position ELSE 0 END,
        active_at = CASE removal WHEN 0 THEN at ELSE active_at END
    FROM unnest(ids, placed, seqs, hashes, body_keys, erasures, times, removals)
        u (id, position, seq, hash, key, erased, at, removal)
    WHERE s.id = u.id AND u.id <> u.position;

    INSERT INTO commits
    SELECT * FROM unnest(placed, ids, seqs, hashes, events, shorts) u (position) WHERE position IS NOT NULL;
    IF cardinality(body_by) > 0 THEN
        INSERT INTO bodies
        SELECT ids[n], hash, bytes FROM unnest(body_by, body_hashes, body_bytes) u (n, hash, bytes)
        WHERE ids[n] IS NOT NULL ON CONFLICT DO NOTHING;
    END IF;

    INSERT INTO stream_rows
    SELECT ids[n], key, bytes FROM unnest(row_by, row_keys, row_bytes) u (n, key, bytes)
    WHERE ids[n] IS NOT NULL AND bytes IS NOT NULL
    ON CONFLICT (stream, slot(key)) DO UPDATE SET bytes = excluded.bytes;
    IF array_position(row_bytes, NULL) > 0 THEN
        DELETE FROM stream_rows r USING unnest(row_by, row_keys, row_bytes) u (n, key, bytes)
        WHERE r.stream = ids[n] AND slot(r.key) = slot(u.key) AND u.bytes IS NULL;
    END IF;

    IF cardinality(write_by) > 0 THEN
        INSERT INTO shared_rows
        SELECT key, placed[n], bytes FROM unnest(write_by, write_keys, write_bytes) u (n, key, bytes)
        WHERE placed[n] IS NOT NULL AND bytes IS NOT NULL
        ON CONFLICT (slot(key)) DO UPDATE SET version = excluded.version, bytes = excluded.bytes;
        DELETE FROM shared_rows r USING unnest(write_by, write_keys, write_bytes) u (n, key, bytes)
        WHERE placed[n] IS NOT NULL AND slot(r.key) = slot(u.key) AND u.bytes IS NULL;
    END IF;

    -- No lock above covers these two, so their rows are written in order.
    INSERT INTO kinds
    SELECT kind, block FROM unnest(event_kinds) kind, generate_series(first / 1024, last / 1024) block ORDER BY 1, 2
    ON CONFLICT DO NOTHING;
    INSERT INTO tallies
    SELECT span, times[n] / span * span, name, label, sum(amount)
    FROM unnest(tally_by, tally_names, tally_labels, tally_amounts) u (n, name, label, amount),
        (VALUES (60000), (3600000)) spans (span)
    WHERE placed[n] IS NOT NULL GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
    ON CONFLICT (name, span, at, slot(label), lane) DO UPDATE SET amount = tallies.amount + excluded.amount;
    RETURN placed;
END $$;
