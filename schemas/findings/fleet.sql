WITH placed AS (
    SELECT
        *,
        labels['device'] AS device,
        _logpipe.labels_without(labels, MAP {'device': '', 'repeat': ''}) AS setup,
        bool_and(p50_ms IS NOT NULL) OVER (PARTITION BY source, name, setup) AS by_median,
        CASE WHEN by_median THEN p50_ms ELSE mean_ms END AS ms
    FROM _logpipe.timed_runs
    WHERE device IS NOT NULL AND labels['model'] IS NOT NULL
),
devices AS (
    SELECT
        source, name, setup, by_median, device,
        median(ms) AS usual_ms, min(ms) AS best_ms, count(*) AS repeats,
        max({'ms': ms, 'run': run, 'delegation': delegation}) AS slowest
    FROM placed
    WHERE ms > 0
    GROUP BY ALL
),
compared AS (
    SELECT
        *,
        count(*) OVER peers AS devices,
        quantile_cont(usual_ms, [0.25, 0.5, 0.75]) OVER peers AS quartiles,
        mode(slowest.delegation) OVER peers AS usual_delegation
    FROM devices
    WINDOW peers AS (PARTITION BY source, name, setup)
),
far AS (
    SELECT *, quartiles[2] AS fleet_ms
    FROM compared
    -- Even its best run is beyond Tukey's outer fence. A mixed fleet has a wide one.
    WHERE devices >= 5 AND best_ms >= greatest(1.15 * fleet_ms, fleet_ms + 0.1)
        AND best_ms > quartiles[3] + 3 * (quartiles[3] - quartiles[1])
    QUALIFY row_number() OVER (PARTITION BY slowest.run ORDER BY usual_ms - fleet_ms DESC, name) = 1
)
SELECT
    slowest.run AS run, 'warning' AS severity, 'slow_device' AS code, device AS subject,
    concat(
        device, ' takes ', _logpipe.ms(usual_ms), ' for ', name, ', ',
        _logpipe.percent(usual_ms / fleet_ms - 1), ' more than the median of ', _logpipe.ms(fleet_ms),
        ' on ', devices, ' devices with the same model, build and configuration. ',
        CASE WHEN slowest.delegation <> usual_delegation THEN concat(
                'Start with its delegation, which is ', slowest.delegation, ' where most have ',
                usual_delegation, '.'
            )
            WHEN repeats = 1 THEN 'Run it again, and then check its hardware, temperature and load.'
            ELSE 'Check its hardware, temperature and load.'
        END
    ) AS message,
    'fleet' AS topic,
    concat(
        'WITH setups AS (SELECT *, list_sort(map_entries(map_concat(labels, ',
        'MAP {''device'': '''', ''repeat'': ''''}))) AS setup FROM runs) ',
        'SELECT device, count(*) AS runs, median(', CASE WHEN by_median THEN 'p50' ELSE 'mean' END,
        '_ms) AS latency_ms FROM setups JOIN latency USING (run) WHERE status = ''ok'' AND source = ',
        _logpipe.literal(source), ' AND name = ', _logpipe.literal(name),
        ' AND device IS NOT NULL AND setup = (SELECT setup FROM setups WHERE run = ',
        _logpipe.literal(slowest.run), ') GROUP BY device ORDER BY latency_ms DESC'
    ) AS query,
    0.5 + 0.5 * (1 - fleet_ms / usual_ms) AS weight
FROM far
