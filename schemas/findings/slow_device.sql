-- One device is far slower than the others that ran the same build and configuration.
WITH thresholds AS (
    SELECT
        5 AS least_devices, 1.15 AS least_ratio, 0.1 AS least_ms,
        3 AS fence  -- Tukey's outer fence, in interquartile ranges. A mixed fleet has a wide one.
),
timed AS (
    SELECT
        *,
        (source, name, build, identity_labels::VARCHAR) AS setup,
        _logpipe.typical_ms(p50_ms, mean_ms, (source, name, build, identity_labels::VARCHAR)) AS ms
    FROM _logpipe.timed_runs
    WHERE device IS NOT NULL AND identity_labels['model'] IS NOT NULL
),
devices AS (
    SELECT
        setup, name, device,
        median(ms) AS usual_ms, min(ms) AS best_ms, count(*) AS repeats,
        max({'ms': ms, 'run': run, 'delegation': delegation}) AS slowest
    FROM timed
    WHERE ms > 0
    GROUP BY ALL
),
fleets AS (
    SELECT
        setup, count(*) AS devices, median(usual_ms) AS fleet_ms,
        quantile_cont(usual_ms, [0.25, 0.75]) AS quartiles,
        mode(slowest.delegation) AS usual_delegation,
        string_agg(_logpipe.literal(slowest.run), ', ' ORDER BY device) AS runs
    FROM devices
    GROUP BY setup
)
SELECT
    slowest.run AS run, 'warning' AS severity, 'slow_device' AS code, device AS subject,
    format(
        '{} takes {} for {}, {} more than the median of {} on {} devices with the same model, '
            || 'build and configuration. {}',
        device, _logpipe.ms(usual_ms), name, _logpipe.percent(usual_ms / fleet_ms - 1),
        _logpipe.ms(fleet_ms), devices,
        CASE WHEN slowest.delegation <> usual_delegation THEN format(
                'Start with its delegation, which is {} where most have {}.',
                slowest.delegation, usual_delegation
            )
            WHEN repeats = 1 THEN 'Run it again, and then check its hardware, temperature and load.'
            ELSE 'Check its hardware, temperature and load.'
        END
    ) AS message,
    'fleet' AS topic,
    format(
        'SELECT device, run AS slowest_run, p50_ms, mean_ms FROM runs JOIN latency USING (run) '
            || 'WHERE name = {} AND run IN ({}) ORDER BY mean_ms DESC',
        _logpipe.literal(name), runs
    ) AS query,
    0.5 + 0.5 * (1 - fleet_ms / usual_ms) AS weight
FROM devices JOIN fleets USING (setup), thresholds
WHERE devices >= least_devices AND best_ms >= greatest(least_ratio * fleet_ms, fleet_ms + least_ms)
    AND best_ms > quartiles[2] + fence * (quartiles[2] - quartiles[1])
QUALIFY row_number() OVER (PARTITION BY slowest.run ORDER BY usual_ms - fleet_ms DESC, name) = 1
