-- The fastest of a sweep over delegates and threads, or the configurations that tie for it.
WITH thresholds AS (SELECT 0.05 AS tie_share, 4 AS most_named),
scatter AS (
    SELECT run, name, max(mean) AS std_ms
    FROM _logpipe.measures WHERE kind = 'path' AND metric = 'latency_std' GROUP BY ALL
),
placed AS (
    SELECT
        *,
        {
            'source': source, 'path': name, 'device': device, 'build': build,
            'labels': list_sort(map_entries(map_concat(
                identity_labels, MAP {'delegate': '', 'threads': '', 'xnnpack': '', 'profiled': ''}
            ))),
            -- Without labels, only one file is surely one model, and one folder one device.
            'place': CASE WHEN identity_labels['model'] IS NULL THEN path
                WHEN device IS NULL THEN regexp_replace(path, '[^/]*=[^/]*/|[^/]*$', '', 'g')
            END
        } AS setup,
        identity_labels['profiled'] AS profiled,
        concat_ws(
            ' ', 'delegate=' || identity_labels['delegate'], 'threads=' || identity_labels['threads'],
            'xnnpack=' || identity_labels['xnnpack']
        ) AS configuration
    FROM _logpipe.timed_runs
    JOIN _logpipe.recordings USING (recording_id)
    LEFT JOIN scatter USING (run, name)
    -- A delegate that did not run has the CPU's times.
    WHERE configuration <> '' AND coalesce(delegation, '') NOT IN ('none', 'failed')
),
configurations AS (
    SELECT
        setup, profiled, configuration,
        median(ms) AS usual_ms, min(ms) AS best_ms, max(ms) AS worst_ms, median(std_ms) AS scatter_ms,
        first(run ORDER BY ms, run) AS fastest_run,
        string_agg(_logpipe.literal(run), ', ' ORDER BY ms, run) AS runs
    FROM (SELECT *, _logpipe.typical_ms(p50_ms, mean_ms, setup) AS ms FROM placed)
    WHERE ms > 0
    GROUP BY setup, profiled, configuration
),
with_ties AS (
    SELECT
        *,
        row_number() OVER fastest_first AS place,
        usual_ms - first(usual_ms) OVER fastest_first <= greatest(
            tie_share * first(usual_ms) OVER fastest_first, first(scatter_ms) OVER fastest_first, scatter_ms
        ) OR best_ms <= first(worst_ms) OVER fastest_first AS ties
    FROM configurations, thresholds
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
    -- Profiling slows a run, so profiled runs are ranked apart. Only the faster set is reported.
    QUALIFY fastest_ms = min(fastest_ms) OVER (PARTITION BY setup) AND len(ranked) > 1
)
SELECT
    run, 'info' AS severity,
    if(len(tied) = 1, 'best_configuration', 'tied_configurations') AS code,
    subject,
    CASE len(tied)
        WHEN 1 THEN format(
            '{} is the fastest of {} configurations timed, at {} against {} for the next, {}. '
                || 'Check its accuracy, start-up time and memory before choosing it.',
            subject, len(ranked), _logpipe.ms(fastest_ms), _logpipe.ms(ranked[2].ms), ranked[2].name
        )
        ELSE format(
            '{} of {} configurations tie for fastest, too close to rank: {}{}. '
                || 'Choose among them by start-up time, memory or power.',
            len(tied), len(ranked), array_to_string(tied[:most_named], ', '),
            if(len(tied) > most_named, format(' and {} more', len(tied) - most_named), '')
        )
    END AS message,
    'sweep' AS topic,
    format(
        'SELECT run, labels, p50_ms, mean_ms, init_ms FROM runs JOIN latency USING (run) '
            || 'WHERE name = {} AND run IN ({}) ORDER BY mean_ms',
        _logpipe.literal(path), runs
    ) AS query,
    0.4 + 0.5 * (1 - fastest_ms / ranked[-1].ms) AS weight
FROM sweeps, thresholds
