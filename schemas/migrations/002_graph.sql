-- A pipeline's element or a model's operator. Its series have the same name.
CREATE TABLE _logpipe.nodes (
    run_id   INTEGER NOT NULL,
    name     VARCHAR NOT NULL,
    type     VARCHAR,
    role     VARCHAR,
    provider VARCHAR,
    shape    VARCHAR,
    dtype    VARCHAR
);

CREATE TABLE _logpipe.links (
    run_id     INTEGER NOT NULL,
    upstream   VARCHAR NOT NULL,
    downstream VARCHAR NOT NULL,
    buffers    BIGINT,
    basis      VARCHAR NOT NULL
);
