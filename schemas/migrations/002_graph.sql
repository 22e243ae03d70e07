-- A pipeline's element or a model's operator. Its series have the same name.
CREATE TABLE _logpipe.nodes (
    run_id      INTEGER NOT NULL,
    name        VARCHAR NOT NULL,
    type        VARCHAR,
    role        VARCHAR,
    provider    VARCHAR,
    shape       VARCHAR,
    dtype       VARCHAR,
    input_shape VARCHAR,
    position    BIGINT
);

CREATE TABLE _logpipe.links (
    run_id     INTEGER NOT NULL,
    upstream   VARCHAR NOT NULL,
    downstream VARCHAR NOT NULL,
    buffers    BIGINT,
    basis      VARCHAR NOT NULL,
    per_second DOUBLE
);

-- How buffers flow through each element of a pipeline. NULL is what the log cannot tell.
CREATE TABLE _logpipe.stages (
    run_id           INTEGER NOT NULL,
    name             VARCHAR NOT NULL,
    thread           VARCHAR NOT NULL,   -- that it pushes on, named after the element that starts it
    feeder           VARCHAR,            -- where it starts a thread, the one that pushes into it
    upstream_threads VARCHAR[] NOT NULL, -- all that its buffers have come through, its own too
    buffers_in       BIGINT,
    dropped          BIGINT,             -- NULL also where it is meant to change the rate
    rate             DOUBLE,             -- buffers a second that it puts out, or that a sink takes
    wanted_rate      DOUBLE,             -- the same, if nothing were dropped or held back
    load             DOUBLE,             -- the share of its thread's time that it works, while streaming
    wait_ms          DOUBLE,             -- a queue: how long a buffer stays in it
    backlog          DOUBLE,             -- a queue: the share of the time that the next buffer was waiting
    held_ms          DOUBLE,             -- a sink or a queue: how long a push into it takes
    paced            BOOLEAN             -- a sink: whether that time is waiting for the clock
);
