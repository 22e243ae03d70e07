-- Runs set against each other. Only whole runs count, and only with the same source and path.

-- The labels with some made blank, in an order that makes equal sets equal.
CREATE OR REPLACE MACRO _logpipe.labels_without(all_labels, blanks) AS
list_sort(map_entries(map_concat(all_labels, blanks)));

CREATE OR REPLACE VIEW _logpipe.timed_runs AS
WITH paths AS (
    SELECT
        run_id, name,
        max(p50) FILTER (metric = 'latency') AS p50_ms,
        max(mean) FILTER (metric = 'latency') AS mean_ms,
        max(mean) FILTER (metric = 'latency_std') AS std_ms
    FROM _logpipe.series
    WHERE kind = 'path' AND metric IN ('latency', 'latency_std')
    GROUP BY run_id, name
)
SELECT run, source, path, labels, delegation, name, p50_ms, mean_ms, std_ms
FROM paths
JOIN _logpipe.runs USING (run_id)
JOIN _logpipe.recordings USING (recording_id)
WHERE status = 'ok' AND coalesce(p50_ms, mean_ms) > 0;

CREATE OR REPLACE VIEW _logpipe.sweep_findings AS
WITH placed AS (
    SELECT
        *,
        {
            'source': source,
            'path': name,
            'labels': _logpipe.labels_without(
                labels,
                MAP {'delegate': '', 'threads': '', 'xnnpack': '', 'repeat': '', 'profiled': ''}
            ),
            -- With no label to say so, only one file is surely one model, and one folder one device.
            'place': CASE WHEN labels['model'] IS NULL THEN path
                WHEN labels['device'] IS NULL THEN regexp_replace(path, '[^/]*=[^/]*/|[^/]*$', '', 'g')
            END
        } AS setup,
        labels['profiled'] AS profiled,
        concat_ws(
            ' ', 'delegate=' || labels['delegate'], 'threads=' || labels['threads'],
            'xnnpack=' || labels['xnnpack']
        ) AS configuration
    FROM _logpipe.timed_runs
    -- A delegate that did not run has the CPU's times.
    WHERE configuration <> '' AND coalesce(delegation, '') NOT IN ('none', 'failed')
),
timed AS (
    SELECT
        *,
        CASE WHEN bool_and(p50_ms IS NOT NULL) OVER (PARTITION BY setup) THEN p50_ms ELSE mean_ms END
            AS ms
    FROM placed
),
configurations AS (
    SELECT
        setup, profiled, configuration,
        median(ms) AS usual_ms, min(ms) AS best_ms, max(ms) AS worst_ms, median(std_ms) AS scatter_ms,
        first(run ORDER BY ms, run) AS fastest_run,
        string_agg(_logpipe.literal(run), ', ' ORDER BY ms, run) AS runs
    FROM timed
    WHERE ms > 0
    GROUP BY setup, profiled, configuration
),
with_ties AS (
    SELECT
        *,
        row_number() OVER fastest_first AS place,
        usual_ms - first(usual_ms) OVER fastest_first <= greatest(
            0.05 * first(usual_ms) OVER fastest_first, first(scatter_ms) OVER fastest_first, scatter_ms
        ) OR best_ms <= first(worst_ms) OVER fastest_first AS ties
    FROM configurations
    WINDOW fastest_first AS (PARTITION BY setup, profiled ORDER BY usual_ms, configuration)
),
sweeps AS (
    SELECT
        setup.path AS path,
        arg_min(fastest_run, place) AS run,
        string_agg(runs, ', ' ORDER BY place) AS runs,
        list({'name': configuration, 'ms': usual_ms} ORDER BY place) AS ranked,
        list(configuration || ' (' || _logpipe.ms(usual_ms) || ')' ORDER BY place)
            FILTER (ties) AS tied,
        string_agg(configuration, ', ' ORDER BY configuration) FILTER (ties) AS subject,
        min(usual_ms) AS fastest_ms
    FROM with_ties
    GROUP BY setup, profiled
    -- Profiling slows a run, so the two are not ranked together. Yet neither half may claim a best
    -- that the other half beats.
    QUALIFY fastest_ms = min(fastest_ms) OVER (PARTITION BY setup) AND len(ranked) > 1
)
SELECT
    run, 'info' AS severity,
    CASE len(tied) WHEN 1 THEN 'best_configuration' ELSE 'tied_configurations' END AS code,
    subject,
    CASE len(tied)
        WHEN 1 THEN concat(
            subject, ' is the fastest of ', len(ranked), ' configurations timed, at ',
            _logpipe.ms(fastest_ms), ' against ', _logpipe.ms(ranked[2].ms), ' for the next, ',
            ranked[2].name,
            '. Check its accuracy, start-up time and memory before choosing it.'
        )
        ELSE concat(
            len(tied), ' of ', len(ranked), ' configurations tie for fastest, too close to rank: ',
            array_to_string(tied[:4], ', '),
            CASE WHEN len(tied) > 4 THEN ' and ' || len(tied) - 4 || ' more' END,
            '. Choose among them by start-up time, memory or power.'
        )
    END AS message,
    'sweep' AS topic,
    'SELECT run, labels, p50_ms, mean_ms, init_ms FROM runs JOIN latency USING (run) WHERE name = '
        || _logpipe.literal(path) || ' AND run IN (' || runs || ') ORDER BY mean_ms' AS query,
    0.4 + 0.5 * (1 - fastest_ms / ranked[-1].ms) AS weight
FROM sweeps;

CREATE OR REPLACE VIEW _logpipe.fleet_findings AS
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
FROM far;
