WITH paths AS (
    SELECT series_id, run, name
    FROM _logpipe.usable_series
    WHERE kind = 'path' AND metric = 'latency' AND samples >= 50
        AND p90 >= greatest(1.2 * min, min + 2)
),
spans AS (
    SELECT run, name, series_id, min(time_ms) AS start_ms, (max(time_ms) - start_ms) / 5 AS fifth_ms
    FROM _logpipe.sample_rows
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
    FROM _logpipe.sample_rows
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
FROM drifting
