WITH per_buffer AS NOT MATERIALIZED (
    -- Series with a sample for every buffer, of the best metric that the run has. A time with no
    -- total was only sampled.
    SELECT series_id, run, kind, name, metric, samples, max
    FROM _logpipe.usable_series
    WHERE samples >= 50 AND run_id NOT IN (FROM _logpipe.runs_with_gaps) AND (
        kind = 'pad' AND metric IN ('interval', 'buffer_size', 'buffer_offset')
        OR kind = 'element' AND metric = 'time' AND total IS NOT NULL
    )
    QUALIFY 1 = rank() OVER (
        PARTITION BY run
        ORDER BY list_position(['interval', 'buffer_size', 'buffer_offset', 'time'], metric)
    )
),
slots AS (
    -- No stall fits inside a slot, so only the slots need sorting, and not the samples.
    SELECT run, series_id, min(time_ms) AS first_ms, max(time_ms) AS last_ms, count(*) AS buffers
    FROM _logpipe.sample_rows
    JOIN per_buffer USING (series_id)
    WHERE metric <> 'interval' OR max >= 250
    GROUP BY run, series_id, floor(time_ms / 250)
),
gaps AS (
    SELECT
        run, series_id, first_ms, last_ms,
        first_ms - lag(last_ms) OVER in_order AS gap_ms,
        -- A wait after the very first buffers is the pipeline starting up.
        gap_ms >= 250 AND sum(buffers) OVER in_order - buffers >= 5 AS is_long
    FROM slots
    WINDOW in_order AS (PARTITION BY run, series_id ORDER BY first_ms ROWS UNBOUNDED PRECEDING)
),
paused AS (
    SELECT
        run, series_id,
        max({'ms': gap_ms, 'until': first_ms}) FILTER (is_long) AS longest,
        max(last_ms) - min(first_ms) AS span_ms,
        list(gap_ms) FILTER (is_long) AS lengths
    FROM gaps
    GROUP BY run, series_id
    HAVING bool_or(is_long)
),
pauses AS (
    SELECT
        run, kind, name, metric, samples, longest, span_ms,
        (span_ms - longest.ms) / (samples - 2) AS usual_ms,
        unnest(lengths) AS pause_ms
    FROM paused
    JOIN per_buffer USING (run, series_id)
),
stalled AS (
    SELECT
        run, kind, name, metric, longest, span_ms, usual_ms,
        count(*) AS stalls, sum(pause_ms) AS stalled_ms
    FROM pauses
    WHERE pause_ms >= 10 * usual_ms
    GROUP BY run, kind, name, metric, longest, span_ms, usual_ms, samples
    -- A stream that often pauses is bursty by nature.
    HAVING stalls <= samples / 50 AND (stalls <= 2 OR stalled_ms < span_ms / 2)
    QUALIFY row_number() OVER (PARTITION BY run ORDER BY longest.ms DESC, name) = 1
)
SELECT
    run, 'warning' AS severity, 'pipeline_stall' AS code, name AS subject,
    concat(
        'No buffer left ', name, ' for ', _logpipe.ms(longest.ms), ', from ',
        format('{:,.2f}', (longest.until - longest.ms) / 1000), ' s on the log''s clock, though one ',
        'comes every ', _logpipe.ms(usual_ms), ' on average',
        CASE WHEN stalls > 1 THEN '; it is the longest of ' || stalls || ' such stalls' END,
        '. See on the timeline which element stopped first.'
    ) AS message,
    'timeline' AS topic,
    'SELECT lag(time_ms) OVER (ORDER BY time_ms) AS from_ms, time_ms - from_ms AS gap_ms'
        || ' FROM samples WHERE run = ' || _logpipe.literal(run)
        || ' AND kind = ''' || kind || ''' AND name = ' || _logpipe.literal(name)
        || ' AND metric = ''' || metric || ''' ORDER BY gap_ms DESC NULLS LAST LIMIT 10' AS query,
    0.4 + 0.6 * stalled_ms / span_ms AS weight
FROM stalled
