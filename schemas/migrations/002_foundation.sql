-- Views are no longer part of the format. `views_digest` says which definitions the file holds,
-- and `public_views` which names in the schema main are logpipe's rather than the user's.
ALTER TABLE _logpipe.format ADD COLUMN views_digest VARCHAR;
ALTER TABLE _logpipe.format ADD COLUMN public_views VARCHAR DEFAULT
    'arenas builds findings gna latency layer_memory layer_time measures memory op_time problems runs samples tensors throughput utilization';

ALTER TABLE _logpipe.recordings ADD COLUMN modified_at TIMESTAMP;  -- the file's own time, in UTC

-- Where a series has a track, each sample is a span on it that ends at time_ms and lasts value.
ALTER TABLE _logpipe.series ADD COLUMN track VARCHAR;

-- Format 1 kept the order of samples only in the order of its rows.
CREATE TABLE _logpipe.numbered_samples (
    series_id    BIGINT NOT NULL,
    sample_index BIGINT NOT NULL,
    time_ms      DOUBLE,
    value        DOUBLE NOT NULL
);
INSERT INTO _logpipe.numbered_samples
SELECT series_id, row_number() OVER (PARTITION BY series_id ORDER BY rowid) - 1, time_ms, value
FROM _logpipe.samples
ORDER BY 1, 2;
DROP TABLE _logpipe.samples;
ALTER TABLE _logpipe.numbered_samples RENAME TO samples;

-- The list given to `builds --order`, oldest first. It may name builds that have no run yet.
CREATE TABLE _logpipe.build_order (place BIGINT NOT NULL, name VARCHAR NOT NULL);
