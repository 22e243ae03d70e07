-- Timed calls. Readers store those that nest; the others are the samples of series with a track.

CREATE VIEW _logpipe.span_series AS
SELECT
    series_id, run_id, kind, name, phase, op_type, position,
    coalesce(track, if(kind IN ('layer', 'delegate', 'shared'), 'layers', kind || ' ' || name)) AS track
FROM _logpipe.series
JOIN _logpipe.runs USING (run_id)
JOIN _logpipe.recordings USING (recording_id)
-- Format 1 stored no tracks. Its spans are the whole passes, and the times that have a total.
WHERE track IS NOT NULL OR (
    formats IS NULL AND unit = 'ms' AND samples > 0
    AND if(kind = 'path', metric IN ('latency', 'first'), metric = 'time' AND total IS NOT NULL)
)
-- A loop's self time is not contiguous. Its whole calls are the series of kind nested.
QUALIFY kind = 'nested' OR NOT bool_or(kind = 'nested') OVER (PARTITION BY run_id, name, position);

CREATE VIEW _logpipe.all_spans AS
FROM _logpipe.spans
UNION ALL BY NAME
SELECT
    span_series.*,
    -- In two parts, because a float cannot hold the nanoseconds since 1970.
    floor(time_ms)::BIGINT * 1000000 + round((time_ms - floor(time_ms)) * 1e6)::BIGINT
        - round(value * 1e6)::BIGINT AS start_ns,
    round(value * 1e6)::BIGINT AS duration_ns,
    if(kind IN ('path', 'nested'), NULL, round(value * 1e6)::BIGINT) AS self_ns,
    0 AS depth
FROM _logpipe.span_series
JOIN _logpipe.sample_rows USING (series_id)
WHERE abs(time_ms) < 4e12 AND value BETWEEN 0 AND 4e12;  -- what 64 bits of nanoseconds hold
