-- Every core is busy, or just one is while the others have room.
WITH thresholds AS (SELECT 0.9 AS saturated, 0.5 AS in_use, 3 AS fewest_samples),
cores AS (
    SELECT
        run, min(mean) AS least_load, max(mean) AS most_load,
        arg_max(name, mean) AS core,
        count(*) FILTER (mean > in_use) AS loaded,
        (sum(mean) - max(mean)) / nullif(count(*) - 1, 0) AS others
    FROM _logpipe.usable_series, thresholds
    WHERE kind = 'cpu' AND metric = 'utilization' AND n >= fewest_samples
    GROUP BY run
)
-- Both are only `info`: the load is the whole machine's, and may be another program's.
SELECT
    run, 'info' AS severity,
    CASE WHEN least_load >= saturated THEN 'cpu_saturated' ELSE 'core_saturated' END AS code,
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
FROM cores, thresholds
WHERE least_load >= saturated OR most_load >= saturated AND loaded = 1
