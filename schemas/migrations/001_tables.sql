-- The tables are private and may change with any format version. The views are the interface.
-- None has a key or an index: they would cost several times the load time and the space.
CREATE SCHEMA _logpipe;

CREATE TABLE _logpipe.format (version INTEGER NOT NULL);
INSERT INTO _logpipe.format VALUES (0);

-- A file, or the files that their producer ties together.
CREATE TABLE _logpipe.recordings (
    recording_id    INTEGER NOT NULL,
    path            VARCHAR NOT NULL,               -- from the folder given
    digests         VARCHAR[] NOT NULL,             -- of its bytes now, then of each shorter state
    files           STRUCT(location VARCHAR, size BIGINT, digest VARCHAR)[] NOT NULL,
    given_labels    MAP(VARCHAR, VARCHAR) NOT NULL, -- from its path and from --label
    readers_version INTEGER NOT NULL,
    options         VARCHAR NOT NULL                -- JSON: the reader options that mattered
);

CREATE TABLE _logpipe.runs (
    run_id       INTEGER NOT NULL,
    recording_id INTEGER NOT NULL,
    run          VARCHAR NOT NULL,
    source       VARCHAR NOT NULL,
    part         INTEGER NOT NULL,
    status       VARCHAR NOT NULL,
    labels       MAP(VARCHAR, VARCHAR) NOT NULL,
    log_labels   MAP(VARCHAR, VARCHAR) NOT NULL,    -- those that the log itself gave
    delegation   VARCHAR,
    duration_ms  DOUBLE,
    recorded_at  TIMESTAMP,
    ingested_at  TIMESTAMP NOT NULL
);

-- One metric of one thing, summarised at ingest so that no view but `samples` scans samples.
CREATE TABLE _logpipe.series (
    series_id BIGINT NOT NULL,
    run_id    INTEGER NOT NULL,
    kind      VARCHAR NOT NULL,
    name      VARCHAR NOT NULL,
    metric    VARCHAR NOT NULL,
    unit      VARCHAR NOT NULL,
    phase     VARCHAR,
    op_type   VARCHAR,
    position  BIGINT,
    instance  BIGINT,
    subgraph  BIGINT,
    per_pass  DOUBLE,
    note      VARCHAR,
    samples   BIGINT NOT NULL,
    n         BIGINT,
    total     DOUBLE,
    mean      DOUBLE,
    min       DOUBLE,
    max       DOUBLE,
    p50       DOUBLE,
    p90       DOUBLE,
    p99       DOUBLE
);

CREATE TABLE _logpipe.samples (
    series_id BIGINT NOT NULL,
    time_ms   DOUBLE,
    value     DOUBLE NOT NULL
);

CREATE TABLE _logpipe.tensors (
    run_id     INTEGER NOT NULL,
    dump       BIGINT NOT NULL,
    tensor     BIGINT NOT NULL,
    name       VARCHAR,
    first_step BIGINT,
    last_step  BIGINT,
    size_bytes BIGINT NOT NULL
);

-- A problem belongs to a recording, or, where nothing was stored, to a place on disk.
CREATE TABLE _logpipe.problems (
    recording_id INTEGER,
    run_id       INTEGER,
    location     VARCHAR,
    path         VARCHAR NOT NULL,
    line         BIGINT,
    severity     VARCHAR NOT NULL,
    code         VARCHAR NOT NULL,
    count        BIGINT NOT NULL,
    message      VARCHAR NOT NULL
);
