-- A model file is a recording with no run. Its weights are not stored.
CREATE TABLE _logpipe.models (
    recording_id INTEGER NOT NULL,
    name         VARCHAR NOT NULL,
    format       VARCHAR NOT NULL,
    size_bytes   BIGINT NOT NULL,
    input_shapes VARCHAR[] NOT NULL   -- as the label `shape` writes them
);

-- logpipe/model/model_file.py describes the columns of these two.
CREATE TABLE _logpipe.model_layers (
    recording_id    INTEGER NOT NULL,
    subgraph        BIGINT NOT NULL,
    position        BIGINT NOT NULL,
    layer           VARCHAR NOT NULL,
    op_type         VARCHAR NOT NULL,
    shape           BIGINT[],
    dtype           VARCHAR,
    weight_dtype    VARCHAR,
    parameter_bytes BIGINT NOT NULL,
    macs            BIGINT,
    output          VARCHAR,
    channels        BIGINT,
    macs_per_output BIGINT,
    fuses_into      BIGINT
);

CREATE TABLE _logpipe.model_tensors (
    recording_id INTEGER NOT NULL,
    subgraph     BIGINT NOT NULL,
    tensor       BIGINT NOT NULL,
    name         VARCHAR NOT NULL,
    size_bytes   BIGINT
);
