WITH cores AS (
    SELECT
        run, min(mean) AS least_load, max(mean) AS most_load,
        arg_max(name, mean) AS core,
        count(*) FILTER (mean > 0.5) AS loaded,
        (sum(mean) - max(mean)) / nullif(count(*) - 1, 0) AS others
    FROM _logpipe.usable_series
    WHERE kind = 'cpu' AND metric = 'utilization' AND n >= 3
    GROUP BY run
)
-- Both are only `info`: the load is the whole machine's, and may be another program's.
SELECT
    run, 'info' AS severity,
    CASE WHEN least_load >= 0.9 THEN 'cpu_saturated' ELSE 'core_saturated' END AS code,
    CASE code WHEN 'cpu_saturated' THEN 'cpu' ELSE 'core ' || core END AS subject,
    CASE code
        WHEN 'cpu_saturated' THEN concat(
            'Even the idlest core is ', _logpipe.percent(least_load), ' busy, so this run''s times ',
            'may include waiting for one. Check with top whether another program adds to the load.'
        )
        ELSE concat(
            'Core ', core, ' is ', _logpipe.percent(most_load), ' busy while the rest average ',
            _logpipe.percent(others), ', counting every program on the machine. ',
            'Find the thread with top -H, and if it is the pipeline''s, split its work with a queue.'
        )
    END AS message,
    'cpu' AS topic,
    'SELECT name AS core, mean, peak FROM utilization WHERE run = ' || _logpipe.literal(run)
        || ' AND kind = ''cpu'' ORDER BY mean DESC' AS query,
    0.4 * most_load AS weight
FROM cores
WHERE least_load >= 0.9 OR most_load >= 0.9 AND loaded = 1
