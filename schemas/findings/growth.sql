WITH processes AS (
    SELECT
        run,
        max(series_id) FILTER (kind = 'memory' AND metric = 'size') AS series_id,
        max(max - min) FILTER (kind = 'memory' AND metric = 'size') AS spread,
        -- It is an estimate, so twice as much is put down to the tracer.
        2 * coalesce(max(max) FILTER (metric = 'tracer_growth'), 0) AS tracer,
        max(n) FILTER (kind = 'layer') AS passes
    FROM _logpipe.usable_series
    WHERE kind = 'memory' AND name = 'rss' OR kind = 'layer' AND metric = 'memory'
    GROUP BY run
    -- In the first passes memory grows as it is first touched. Seven tenths of the run are judged.
    HAVING passes >= 20 AND spread - 0.7 * tracer >= 1048576
),
spans AS (
    -- These samples need not have a clock, but they are stored in order.
    SELECT
        run, series_id, tracer, passes,
        min(sample_index) AS first_row,
        max(sample_index) - first_row + 1 AS length
    FROM _logpipe.sample_rows AS sample
    JOIN processes USING (series_id)
    GROUP BY run, series_id, tracer, passes
),
tenths AS (
    -- What is freed again does not raise the lowest value of a tenth.
    SELECT
        run, tracer, passes,
        1 + 10 * (sample_index - first_row) // length AS tenth,
        min(value) AS lowest
    FROM _logpipe.sample_rows AS sample
    JOIN spans USING (series_id)
    GROUP BY ALL
),
steps AS (
    SELECT *, lowest - lag(lowest) OVER (PARTITION BY run ORDER BY tenth) AS rise
    FROM tenths
    WHERE tenth > 2  -- two count as warm-up
),
floors AS (
    SELECT
        run, tracer, passes,
        list(lowest ORDER BY tenth) AS lowest,
        list(rise ORDER BY rise NULLS LAST) AS rises
    FROM steps
    GROUP BY ALL
),
growing AS (
    SELECT *, lowest[8] - lowest[1] - 0.7 * tracer AS grown
    FROM floors
    -- Every step but the smallest has its part in the growth.
    WHERE grown >= 1048576 AND rises[2] >= tracer / 10 + grown / 30
)
SELECT
    run, 'warning' AS severity, 'memory_growth' AS code, 'rss' AS subject,
    concat(
        'RSS keeps growing after warm-up, from ', _logpipe.bytes(lowest[1]), ' to ',
        _logpipe.bytes(lowest[8]), ' over about ', round(0.7 * passes)::BIGINT, ' passes',
        CASE WHEN tracer > 0 THEN
            ', of which the tracer explains about ' || _logpipe.bytes(0.7 * tracer / 2)
        END,
        '. Run for longer to see whether it levels off, and if not, use a heap profiler.'
    ) AS message,
    'memory' AS topic,
    'SELECT tenth, min(value) AS lowest_bytes, max(value) AS highest_bytes FROM (SELECT value,'
        || ' 1 + 10 * (row_number() OVER (ORDER BY sequence) - 1) // count(*) OVER () AS tenth'
        || ' FROM samples WHERE run = '
        || _logpipe.literal(run) || ' AND kind = ''memory'' AND name = ''rss'' AND metric = ''size'')'
        || ' GROUP BY tenth ORDER BY tenth' AS query,
    0.5 + 0.5 * grown / lowest[8] AS weight
FROM growing
