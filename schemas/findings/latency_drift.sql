-- Latency rises, or settles, over the last four fifths of a run. The first fifth is warm-up.
WITH thresholds AS (
    SELECT
        50 AS least_samples, 5 AS least_per_fifth,
        1.2 AS least_ratio, 2 AS least_ms,
        0.97 AS worst_reversal,    -- from one fifth to the next
        0.1 AS least_early_change  -- before the last fifth, so that one bad stretch is no drift
),
spans AS (
    SELECT run, name, series_id, min(time_ms) AS start_ms, (max(time_ms) - start_ms) / 5 AS fifth_ms
    FROM _logpipe.sample_rows
    JOIN (
        -- The summaries rule most series out before any sample is read.
        FROM _logpipe.usable_series, thresholds
        WHERE kind = 'path' AND metric = 'latency' AND samples >= least_samples
            AND p90 >= greatest(least_ratio * min, min + least_ms)
            -- In playback, the queues before a sink that waits for the clock fill by design.
            AND (run_id, split_part(name, ' -> ', 2)) NOT IN (
                SELECT (run_id, name) FROM _logpipe.stages
                WHERE paced IS NOT false AND held_ms * rate >= 250
            )
    ) USING (series_id)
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
    WHERE time_ms >= start_ms + fifth_ms
    GROUP BY ALL
),
trends AS (
    SELECT
        run, name, start_ms, fifth_ms, min(n) AS fewest,
        list(quartiles[2] ORDER BY fifth) AS medians,
        arg_min(quartiles, fifth) AS early,
        arg_max(quartiles, fifth) AS late,
        late[2] > early[2] AS rises,
        if(rises, medians, list_reverse(medians)) AS up
    FROM fifths
    GROUP BY run, name, start_ms, fifth_ms
    HAVING count(*) = 4
)
SELECT
    run,
    if(rises, 'warning', 'info') AS severity,
    if(rises, 'latency_drift', 'latency_settling') AS code,
    name AS subject,
    format(
        'The median latency of {} {} from {} in the second fifth of the run to {} in the last. {}',
        name, if(rises, 'rises', 'falls'), _logpipe.ms(early[2]), _logpipe.ms(late[2]),
        if(
            rises, 'Look for a queue that fills, for throttling, or for other load.',
            'Warm up for longer, or look for other load early in the run.'
        )
    ) AS message,
    'latency' AS topic,
    format(
        'SELECT least(5, 1 + floor((time_ms - {}) / {}))::INTEGER AS fifth, count(*) AS n, '
            || 'median(value) AS median_ms FROM samples WHERE run = {} AND kind = ''path'' '
            || 'AND metric = ''latency'' AND name = {} GROUP BY fifth ORDER BY fifth',
        start_ms, fifth_ms, _logpipe.literal(run), _logpipe.literal(name)
    ) AS query,
    0.3 + 0.5 * (1 - up[1] / up[4]) AS weight
FROM trends, thresholds
WHERE fewest >= least_per_fifth
    AND up[4] >= greatest(least_ratio * up[1], up[1] + least_ms)
    AND up[2] >= worst_reversal * up[1] AND up[3] >= worst_reversal * up[2]
    AND up[4] >= worst_reversal * up[3]
    AND abs(medians[3] - medians[1]) >= least_early_change * up[1]
    AND (late[1] > early[3] OR late[3] < early[1])  -- the middle halves do not overlap
QUALIFY row_number() OVER (PARTITION BY run ORDER BY rises DESC, up[4] - up[1] DESC, name) = 1
