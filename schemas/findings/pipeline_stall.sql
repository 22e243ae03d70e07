-- A long gap between buffers, and the element that held one for that long.
WITH per_buffer AS NOT MATERIALIZED (
    -- Series with a sample for every buffer, of the best metric that the run has. A time with no
    -- total was only sampled.
    SELECT series_id, run, run_id, kind, name, metric, samples, max
    FROM _logpipe.usable_series
    WHERE samples >= 30 AND run_id NOT IN (FROM _logpipe.runs_with_gaps) AND (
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
        run, run_id, kind, name, metric, samples, longest, span_ms,
        (span_ms - longest.ms) / (samples - 2) AS usual_ms,
        unnest(lengths) AS pause_ms
    FROM paused
    JOIN per_buffer USING (run, series_id)
),
stalled AS (
    SELECT
        run, run_id, kind, name, metric, samples, longest, span_ms, usual_ms,
        count(*) AS stalls, sum(pause_ms) AS stalled_ms
    FROM pauses
    WHERE pause_ms >= 10 * usual_ms
    GROUP BY run, run_id, kind, name, metric, longest, span_ms, usual_ms, samples
    -- A stream that often pauses is bursty by nature.
    HAVING stalls <= greatest(1, samples / 50) AND (stalls <= 2 OR stalled_ms < span_ms / 2)
    QUALIFY row_number() OVER (PARTITION BY run ORDER BY longest.ms DESC, name) = 1
),
explained AS (
    SELECT
        run, stalled.kind, stalled.name, metric, samples, longest, span_ms, stalls, stalled_ms,
        arg_max({'name': call.name, 'ms': duration_ms}, duration_ms) FILTER (call.kind = 'element') AS element,
        -- The queues upstream of a stall fill too, so the last one is in front of it.
        arg_max(call.name, (len(stage.upstream_threads), duration_ms)) FILTER (call.kind = 'queue') AS queue
    FROM stalled
    LEFT JOIN _logpipe.long_calls AS call
        ON call.run_id = stalled.run_id AND duration_ms - call.usual_ms >= longest.ms / 2
        AND abs(end_ms - longest.until) <= longest.ms / 2
    LEFT JOIN _logpipe.stages AS stage ON stage.run_id = call.run_id AND stage.name = call.name
    GROUP BY ALL
),
placed AS (
    SELECT
        explained.*,
        string_agg(thread.sink.name, ' or ' ORDER BY thread.sink.name) FILTER (thread.thread = queue) AS sink,
        -- Where elements and queues are timed and none held a buffer, the source's thread stopped.
        if(bool_or(thread.wait_ms IS NOT NULL OR thread.head_role = 'source' AND thread.timed > 0),
            string_agg(concat_ws(' or ', thread.thread, thread.sink.name), ' or ' ORDER BY thread.thread)
                FILTER (thread.head_role = 'source'),
            NULL
        ) AS source
    FROM explained
    LEFT JOIN _logpipe.threads AS thread USING (run)
    GROUP BY ALL
)
SELECT
    run, 'warning' AS severity, 'pipeline_stall' AS code,
    coalesce(element.name, sink, queue, if(source LIKE '% or %', NULL, source), name) AS subject,
    format(
        '{}No buffer left {} for {}, from {:,.2f} s on the log''s clock, though one comes every {} on average{}. {}',
        coalesce(element.name || ' held a buffer for ' || _logpipe.ms(element.ms) || '. ', ''),
        name, _logpipe.ms(longest.ms), (longest.until - longest.ms) / 1000,
        _logpipe.ms(span_ms / (samples - 1)),
        if(stalls > 1, format('; it is the longest of {} such stalls', stalls), ''),
        CASE
            WHEN element IS NOT NULL THEN 'Look in it for a lock, an allocation or I/O.'
            WHEN queue IS NOT NULL THEN format(
                'Buffers waited in {} and no timed element held one, so look at {}.',
                queue, coalesce('the sink ' || sink, 'what follows it')
            )
            WHEN source IS NOT NULL THEN format('No element or queue held a buffer, so look at {}.', source)
            ELSE 'The log cannot tell which element stopped: add the tracer latency(flags=pipeline+element).'
        END
    ) AS message,
    'timeline' AS topic,
    'SELECT lag(time_ms) OVER (ORDER BY time_ms) AS from_ms, time_ms - from_ms AS gap_ms'
        || ' FROM samples WHERE run = ' || _logpipe.literal(run)
        || ' AND kind = ''' || kind || ''' AND name = ' || _logpipe.literal(name)
        || ' AND metric = ''' || metric || ''' ORDER BY gap_ms DESC NULLS LAST LIMIT 10' AS query,
    0.4 + 0.6 * stalled_ms / span_ms AS weight
FROM placed
