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
FROM sweeps
