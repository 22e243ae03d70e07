-- The timed rows of layer_time that are a model's, without rank and share. Rules read these for
-- every run, and this form saves them a grouping and two sorts. A test holds the two views equal.

CREATE VIEW _logpipe.layer_rows AS
WITH timed AS NOT MATERIALIZED (
    SELECT
        own.run_id, own.kind, own.name AS layer, own.position, own.phase, own.op_type, own.note,
        coalesce(steady.mean, own.per_pass, own.mean) AS steady_ms,
        if(own.per_pass IS NULL, own.p50, NULL) AS p50_ms
    FROM _logpipe.series AS own
    LEFT JOIN (FROM _logpipe.series WHERE metric = 'steady') AS steady
        ON steady.run_id = own.run_id AND steady.kind = own.kind AND steady.name = own.name
            AND steady.position IS NOT DISTINCT FROM own.position
            AND steady.phase IS NOT DISTINCT FROM own.phase
    WHERE own.metric = 'time' AND own.kind IN ('layer', 'delegate', 'shared')
        AND coalesce(own.per_pass, own.mean) IS NOT NULL
)
SELECT run_id, kind, layer, position, op_type, note, steady_ms, p50_ms
FROM timed
WHERE phase IS NULL
UNION ALL
SELECT run_id, kind, layer, position, min(op_type), min(note), sum(steady_ms), NULL
FROM timed
WHERE phase IS NOT NULL
GROUP BY run_id, kind, layer, position;
