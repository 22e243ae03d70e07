-- A busy GPU or core stays below a clock that it has already run at. An idle one slows down too,
-- and one that wakes up takes a moment to speed up, so neither counts.
WITH thresholds AS (
    SELECT 0.85 AS busy, 0.9 AS slowed, 3 AS least_samples, 2000 AS least_ms, 85 AS hot_degrees
),
clocks AS (
    SELECT clock.run, clock.name, clock.series_id, load.series_id AS load_id
    FROM _logpipe.usable_series AS clock
    JOIN _logpipe.series AS load USING (run_id, samples), thresholds
    WHERE clock.kind = 'sensor' AND clock.metric = 'clock' AND clock.min <= slowed * clock.max
        AND load.metric = 'utilization' AND load.max >= busy AND load.kind IN ('cpu', 'gpu')
        AND clock.name = if(load.kind = 'cpu', 'cpu', '') || load.name
),
under_load AS (
    SELECT
        run, name, clock.sample_index, clock.time_ms, clock.value AS mhz,
        max(clock.value) OVER (PARTITION BY run, name ORDER BY clock.sample_index) AS full_mhz
    FROM clocks
    JOIN _logpipe.sample_rows AS clock USING (series_id)
    JOIN _logpipe.sample_rows AS load
        ON load.series_id = load_id AND load.sample_index = clock.sample_index, thresholds
    WHERE load.value >= busy
),
stretches AS (
    SELECT
        run, name, count(*) AS n, min(time_ms) AS from_ms, max(time_ms) - from_ms AS span_ms,
        median(mhz) AS mhz, max(full_mhz) AS full_mhz
    FROM (
        SELECT *, sample_index - row_number() OVER (PARTITION BY run, name ORDER BY sample_index) AS stretch
        FROM under_load, thresholds
        WHERE mhz <= slowed * full_mhz
    )
    GROUP BY run, name, stretch
),
hottest AS (
    SELECT run, arg_max(name, (max, name)) AS sensor, max(max) AS degrees
    FROM _logpipe.measures WHERE kind = 'sensor' AND metric = 'temperature' GROUP BY run
)
SELECT
    run, 'warning' AS severity, 'throttling' AS code, name AS subject,
    format(
        '{} is throttled: while busy, its clock falls from {:.0f} to {:.0f} MHz for {} samples in a row{}. '
            || 'At full clock it could do up to {} more. {}',
        name, full_mhz, mhz, n, coalesce(', from ' || _logpipe.ms(from_ms) || ' into the log', ''),
        _logpipe.percent(full_mhz / nullif(mhz, 0) - 1),
        if(
            degrees >= hot_degrees,
            format('{} reaches {:.0f} °C, so improve the cooling.', sensor, degrees),
            'No sensor is hot, so check the power mode and the supply.'
        )
    ) AS message,
    'sensors' AS topic,
    format(
        'SELECT sequence, time_ms, value AS mhz FROM samples WHERE run = {} AND metric = ''clock'' '
            || 'AND name = {} ORDER BY sequence',
        _logpipe.literal(run), _logpipe.literal(name)
    ) AS query,
    0.5 + 0.5 * (1 - mhz / full_mhz) AS weight
FROM stretches LEFT JOIN hottest USING (run), thresholds
WHERE n >= least_samples AND coalesce(span_ms >= least_ms, true) AND mhz > 0
QUALIFY row_number() OVER (PARTITION BY run ORDER BY name LIKE 'gpu%' DESC, n DESC, name, from_ms) = 1
