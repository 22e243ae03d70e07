-- RSS keeps growing. Each tenth of the run is taken at its lowest, so that memory which is freed
-- again does not count. The first two tenths are warm-up, which leaves seven steps to judge.
WITH thresholds AS (
    SELECT
        20 AS least_passes, 1 << 20 AS least_bytes, 0.7 AS judged,
        2 AS tracer_margin  -- the tracer's own growth is an estimate
),
processes AS (
    SELECT
        run,
        max(series_id) FILTER (kind = 'memory' AND metric = 'size') AS series_id,
        max(samples) FILTER (kind = 'memory' AND metric = 'size') AS length,
        max(max - min) FILTER (kind = 'memory' AND metric = 'size') AS spread,
        coalesce(max(max) FILTER (metric = 'tracer_growth'), 0) AS tracer,
        max(n) FILTER (kind = 'layer') AS passes
    FROM _logpipe.usable_series
    WHERE kind = 'memory' AND name = 'rss' OR kind = 'layer' AND metric = 'memory'
    GROUP BY run
),
tenths AS (
    SELECT run, tracer, passes, 1 + 10 * sample_index // length AS tenth, min(value) AS lowest
    FROM _logpipe.sample_rows
    JOIN (
        FROM processes, thresholds
        WHERE passes >= least_passes AND spread - judged * tracer_margin * tracer >= least_bytes
    ) USING (series_id)
    GROUP BY ALL
),
floors AS (
    SELECT
        run, tracer, passes,
        list(lowest ORDER BY tenth) AS lowest,
        list(rise ORDER BY rise NULLS LAST) AS rises
    FROM (
        SELECT *, lowest - lag(lowest) OVER (PARTITION BY run ORDER BY tenth) AS rise
        FROM tenths WHERE tenth > 2
    )
    GROUP BY ALL
),
growing AS (
    SELECT *, lowest[8] - lowest[1] - judged * tracer_margin * tracer AS grown
    FROM floors, thresholds
    -- Every step but the smallest must contribute, or one allocation would pass for a leak.
    WHERE grown >= least_bytes AND rises[2] >= tracer_margin * tracer / 10 + grown / 30
)
SELECT
    run, 'warning' AS severity, 'memory_growth' AS code, 'rss' AS subject,
    format(
        'RSS keeps growing after warm-up, from {} to {} over about {} passes{}. '
            || 'Run for longer to see whether it levels off, and if not, use a heap profiler.',
        _logpipe.bytes(lowest[1]), _logpipe.bytes(lowest[8]), round(judged * passes)::BIGINT,
        if(tracer > 0, ', of which the tracer explains about ' || _logpipe.bytes(judged * tracer), '')
    ) AS message,
    'memory' AS topic,
    format(
        'SELECT tenth, min(value) AS lowest_bytes, max(value) AS highest_bytes FROM (SELECT value, '
            || '1 + 10 * sequence // count(*) OVER () AS tenth FROM samples WHERE run = {} '
            || 'AND kind = ''memory'' AND name = ''rss'' AND metric = ''size'') '
            || 'GROUP BY tenth ORDER BY tenth',
        _logpipe.literal(run)
    ) AS query,
    0.5 + 0.5 * grown / lowest[8] AS weight
FROM growing
