-- What changes in the course of a run. Summaries first rule out the series that cannot qualify.

CREATE OR REPLACE VIEW _logpipe.drift_findings AS
WITH paths AS (
    SELECT series_id, run, name
    FROM _logpipe.judged
    WHERE kind = 'path' AND metric = 'latency' AND samples >= 50
        AND p90 >= greatest(1.2 * min, min + 2)
),
spans AS (
    SELECT run, name, series_id, min(time_ms) AS start_ms, (max(time_ms) - start_ms) / 5 AS fifth_ms
    FROM _logpipe.samples
    JOIN paths USING (series_id)
    GROUP BY run, name, series_id
    HAVING fifth_ms > 0
),
fifths AS (
    SELECT
        run, name, start_ms, fifth_ms,
        least(5, 1 + floor((time_ms - start_ms) / fifth_ms)) AS fifth,
        count(*) AS n,
        quantile_cont(value, [0.25, 0.5, 0.75]) AS quartiles
    FROM _logpipe.samples
    JOIN spans USING (series_id)
    -- The first fifth counts as warm-up.
    WHERE time_ms >= start_ms + fifth_ms
    GROUP BY ALL
),
courses AS (
    SELECT
        run, name, start_ms, fifth_ms,
        list(quartiles[2] ORDER BY fifth) AS medians,
        arg_min(quartiles, fifth) AS early,
        arg_max(quartiles, fifth) AS late
    FROM fifths
    GROUP BY ALL
    HAVING count(*) = 4 AND min(n) >= 5
),
drifting AS (
    SELECT
        *,
        late[2] > early[2] AS rises,
        CASE WHEN rises THEN medians ELSE list_reverse(medians) END AS up
    FROM courses
    WHERE up[4] >= greatest(1.2 * up[1], up[1] + 2)
        -- It goes one way, for more than one fifth, and further than its own scatter.
        AND up[2] >= 0.97 * up[1] AND up[3] >= 0.97 * up[2] AND up[4] >= 0.97 * up[3]
        AND abs(medians[3] - medians[1]) >= 0.1 * up[1]
        AND (late[1] > early[3] OR late[3] < early[1])
    QUALIFY row_number() OVER (PARTITION BY run ORDER BY rises DESC, up[4] - up[1] DESC, name) = 1
)
SELECT
    run,
    CASE WHEN rises THEN 'warning' ELSE 'info' END AS severity,
    CASE WHEN rises THEN 'latency_drift' ELSE 'latency_settling' END AS code,
    name AS subject,
    concat(
        'The median latency of ', name, CASE WHEN rises THEN ' rises' ELSE ' falls' END, ' from ',
        _logpipe.ms(early[2]), ' in the second fifth of the run to ', _logpipe.ms(late[2]),
        ' in the last. ',
        CASE WHEN rises THEN 'Look for a queue that fills, for throttling, or for other load.'
            ELSE 'Warm up for longer, or look for other load early in the run.'
        END
    ) AS message,
    'latency' AS topic,
    concat(
        'SELECT least(5, 1 + floor((time_ms - ', start_ms, ') / ', fifth_ms, '))::INTEGER AS fifth, ',
        'count(*) AS n, median(value) AS median_ms FROM samples WHERE run = ', _logpipe.literal(run),
        ' AND kind = ''path'' AND metric = ''latency'' AND name = ', _logpipe.literal(name),
        ' GROUP BY fifth ORDER BY fifth'
    ) AS query,
    0.3 + 0.5 * (1 - up[1] / up[4]) AS weight
FROM drifting;

CREATE OR REPLACE VIEW _logpipe.growth_findings AS
WITH processes AS (
    SELECT
        run,
        max(series_id) FILTER (kind = 'memory' AND metric = 'size') AS series_id,
        max(max - min) FILTER (kind = 'memory' AND metric = 'size') AS spread,
        -- It is an estimate, so twice as much is put down to the tracer.
        2 * coalesce(max(max) FILTER (metric = 'tracer_growth'), 0) AS tracer,
        max(n) FILTER (kind = 'layer') AS passes
    FROM _logpipe.judged
    WHERE kind = 'memory' AND name = 'rss' OR kind = 'layer' AND metric = 'memory'
    GROUP BY run
    -- In the first passes memory grows as it is first touched. Seven tenths of the run are judged.
    HAVING passes >= 20 AND spread - 0.7 * tracer >= 1048576
),
spans AS (
    -- These samples need not have a clock, but they are stored in order.
    SELECT
        run, series_id, tracer, passes,
        min(sample.rowid) AS first_row,
        max(sample.rowid) - first_row + 1 AS length
    FROM _logpipe.samples AS sample
    JOIN processes USING (series_id)
    GROUP BY run, series_id, tracer, passes
),
tenths AS (
    -- What is freed again does not raise the lowest value of a tenth.
    SELECT
        run, tracer, passes,
        1 + 10 * (sample.rowid - first_row) // length AS tenth,
        min(value) AS lowest
    FROM _logpipe.samples AS sample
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
FROM growing;

CREATE OR REPLACE VIEW _logpipe.start_findings AS
WITH paths AS (
    SELECT
        run, name,
        max(coalesce(p50, mean)) FILTER (metric = 'latency') AS steady_ms,
        max(mean) FILTER (metric = 'first') AS first_ms,
        max(mean) FILTER (metric = 'init') AS init_ms,
        coalesce(init_ms, 0) + coalesce(first_ms, 0) AS cold_ms
    FROM _logpipe.judged
    WHERE kind = 'path' AND metric IN ('latency', 'first', 'init')
    GROUP BY run, name
)
SELECT
    run, 'info' AS severity, 'cold_start' AS code, name AS subject,
    concat(
        'A cold start takes ',
        concat_ws(
            ' and ', _logpipe.ms(init_ms) || ' to initialise',
            _logpipe.ms(first_ms) || ' for the first inference'
        ),
        ', as long as ', format('{:,.0f}', cold_ms / steady_ms), ' inferences of ',
        _logpipe.ms(steady_ms), '. ',
        CASE WHEN init_ms >= cold_ms / 2
            THEN 'Load the model ahead of time, or cache its compiled form.'
            ELSE 'Run one inference ahead of time.'
        END
    ) AS message,
    'latency' AS topic,
    'SELECT name, init_ms, first_ms, p50_ms, mean_ms FROM latency WHERE run = '
        || _logpipe.literal(run) AS query,
    0.7 * cold_ms / (cold_ms + 1000) AS weight
FROM paths
WHERE steady_ms > 0 AND cold_ms >= greatest(500, 20 * steady_ms);
