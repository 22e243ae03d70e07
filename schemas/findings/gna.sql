WITH utterances AS (
    SELECT
        run, run_id,
        max(mean) FILTER (metric = 'frames') AS frames,
        max(mean) FILTER (metric = 'hardware_calls') AS calls,
        max(mean) FILTER (metric = 'total') AS total,
        max(mean) FILTER (metric = 'stall') AS stall
    FROM _logpipe.usable_series
    WHERE kind = 'gna'
    GROUP BY run, run_id, instance
),
counters AS (
    SELECT
        run, run_id,
        count(total) > 0 AS measured,
        sum(calls) AS all_calls,
        sum(frames) FILTER (calls IS NOT NULL) AS all_frames,
        sum(stall) / nullif(sum(total) FILTER (stall IS NOT NULL), 0) AS stalled
    FROM utterances
    GROUP BY run, run_id
),
noted AS (
    -- The reader knows the batch size, and which programs print zeros even on hardware.
    SELECT
        run_id,
        bool_or(code = 'fell_back') AS fell_back,
        min(message) FILTER (code = 'not_measured' AND starts_with(message, 'GNA')) AS why_zero
    FROM _logpipe.problems
    GROUP BY run_id
),
diagnosed AS (
    SELECT
        *,
        unnest([
            CASE WHEN fell_back THEN 'gna_fallback' WHEN NOT measured THEN 'gna_not_measured' END,
            CASE WHEN stalled > 0.5 THEN 'gna_stalled' END
        ]) AS code
    FROM counters
    LEFT JOIN noted USING (run_id)
)
SELECT
    run,
    CASE WHEN code = 'gna_not_measured' AND why_zero IS NULL THEN 'info' ELSE 'warning' END
        AS severity,
    code, 'GNA' AS subject,
    CASE
        WHEN code = 'gna_stalled' THEN concat(
            'GNA is stalled for ', _logpipe.percent(stalled), ' of its hardware time, waiting ',
            'instead of computing. Try 8-bit weights or a larger batch, to read less memory a frame.'
        )
        WHEN code = 'gna_not_measured' THEN coalesce(
            why_zero,
            'The log has no GNA counters, so nothing shows that a GNA did the work. '
                || 'If one should have, record again with -d GNA_HW -pc.'
        )
        WHEN measured THEN concat(
            format('Only {:,.0f} calls reached the GNA for {:,.0f} frames', all_calls, all_frames),
            ', and the rest ran in software. ',
            'Look for another user of the device, or forbid fallback with -d GNA_HW.'
        )
        ELSE 'No frame ran on the GNA, so these are the times of its software emulation. '
            || 'Check the driver, and forbid fallback with -d GNA_HW.'
    END AS message,
    'gna' AS topic,
    CASE code
        WHEN 'gna_fallback' THEN 'SELECT metric, sum(mean) AS total FROM measures WHERE run = '
            || _logpipe.literal(run) || ' AND kind = ''gna'' GROUP BY metric ORDER BY metric'
        ELSE 'SELECT * FROM gna WHERE run = ' || _logpipe.literal(run) || ' ORDER BY utterance'
    END AS query,
    CASE code WHEN 'gna_stalled' THEN stalled WHEN 'gna_not_measured' THEN 0.3
        ELSE CASE WHEN measured THEN 0.6 ELSE 0.9 END
    END AS weight
FROM diagnosed
WHERE code IS NOT NULL
