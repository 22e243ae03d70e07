-- A timed call that no series with a track already holds.
CREATE TABLE _logpipe.spans (
    run_id      INTEGER NOT NULL,
    track       VARCHAR NOT NULL,
    name        VARCHAR NOT NULL,
    kind        VARCHAR NOT NULL,
    op_type     VARCHAR,
    start_ns    BIGINT NOT NULL,
    duration_ns BIGINT NOT NULL,
    self_ns     BIGINT,
    depth       INTEGER NOT NULL
);
