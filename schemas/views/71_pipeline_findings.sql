-- What holds a streaming pipeline back. Links are not logged: "before" means an earlier position.

CREATE OR REPLACE VIEW _logpipe.stages AS
WITH figures AS (
    SELECT
        run,
        -- A pad's rate goes to its element, and numbered outputs mark one that branches.
        CASE WHEN kind = 'pad' THEN regexp_replace(name, '\.src(_\d+)?$', '') ELSE name END AS stage,
        bool_or(kind = 'queue') AS is_queue,
        bool_or(kind = 'pad' AND NOT ends_with(name, '.src')) AS branches,
        max(position) FILTER (metric = 'time') AS position,
        max(n) FILTER (metric = 'time') AS n,
        max(mean) FILTER (metric = 'time') AS mean_ms,
        max(total) FILTER (metric = 'time') AS total_ms,
        max(mean) FILTER (metric = 'utilization') AS used,
        max(mean) FILTER (metric = 'throughput') AS rate
    FROM _logpipe.judged
    WHERE kind IN ('element', 'queue', 'pad') AND metric IN ('time', 'utilization', 'throughput')
    GROUP BY run, stage
    HAVING bool_or(kind <> 'pad')
)
SELECT
    *,
    is_queue AND coalesce(used >= 0.5, false) AS is_full,
    -- Its own rate leaves out the start-up, which the run's span includes.
    least(1, greatest(used, mean_ms * rate / 1000, 0)) AS busy,
    -- A tee's time is spent waiting for its branches. Whatever holds several buffers at once is a
    -- queue under another name.
    NOT is_queue AND NOT branches AND mean_ms > 0 AND coalesce(mean_ms * rate, 0) <= 1200 AS works
FROM figures;

CREATE OR REPLACE VIEW _logpipe.pipeline_findings AS
WITH placed AS (
    SELECT
        *,
        arg_max({'name': stage, 'fill': used}, position) FILTER (is_full) OVER earlier AS queue,
        max(mean_ms) FILTER (is_queue) OVER earlier AS longest_wait_ms,
        bool_and(is_full) FILTER (is_queue) OVER earlier AS only_full_queues_before,
        count(*) FILTER (is_queue) OVER earlier AS thread
    FROM _logpipe.stages
    WINDOW earlier AS (PARTITION BY run ORDER BY position, stage)
),
loaded AS (
    SELECT
        *,
        sum(busy) FILTER (works) OVER (PARTITION BY run, thread) AS thread_busy,
        max(position) FILTER (is_full) OVER whole AS last_full_position,
        arg_max({'name': stage, 'fill': used}, (position, stage))
            FILTER (is_full) OVER whole AS last_full,
        count(*) FILTER (works) OVER whole AS elements,
        max(busy) FILTER (works) OVER whole AS most_busy,
        -- As in layer_time.
        coalesce(total_ms, mean_ms)
            / sum(coalesce(total_ms, mean_ms)) FILTER (NOT is_queue) OVER whole AS share
    FROM placed
    WINDOW whole AS (PARTITION BY run)
),
busiest AS (
    SELECT
        *,
        CASE
            WHEN n < 10 THEN NULL
            -- Busy is not enough: buffers must pile up before it.
            WHEN busy >= 0.9 AND (queue IS NOT NULL OR longest_wait_ms >= 3 * mean_ms) THEN 'alone'
            -- They cannot if there is no queue, or one that drops them. But if they pass straight
            -- through every queue, it keeps up.
            WHEN busy >= 0.99 AND coalesce(longest_wait_ms >= least(2, mean_ms), true) THEN 'alone'
            -- The elements behind one queue take turns on one thread.
            WHEN busy >= 0.5 AND thread_busy >= 0.9 AND only_full_queues_before
                AND position > last_full_position THEN 'with others'
        END AS limits
    FROM loaded
    WHERE works
    -- Of two that are as busy, the earlier may only be waiting for the later.
    QUALIFY 1 = row_number() OVER (
        PARTITION BY run ORDER BY busy >= 0.98 * most_busy DESC, position DESC, stage
    )
)
SELECT
    run,
    CASE WHEN limits IS NOT NULL THEN 'warning' ELSE 'info' END AS severity,
    CASE WHEN limits IS NOT NULL THEN 'pipeline_bottleneck'
        WHEN last_full IS NOT NULL THEN 'queue_full'
        ELSE 'dominant_element'
    END AS code,
    CASE code WHEN 'queue_full' THEN last_full.name ELSE stage END AS subject,
    CASE code
        WHEN 'pipeline_bottleneck' THEN concat(
            stage, ' limits the pipeline: at ', _logpipe.ms(mean_ms),
            ' a buffer it allows at most ', _logpipe.figure(1000 / mean_ms),
            ' buffers a second, and it is busy ', _logpipe.percent(busy), ' of the time',
            CASE limits WHEN 'with others' THEN
                ' (' || _logpipe.percent(least(1, thread_busy)) || ' with the elements next to it)'
            END,
            ' while the queue "' || queue.name || '" in front of it is '
                || _logpipe.percent(queue.fill) || ' full on average',
            CASE limits
                WHEN 'alone' THEN '. Make it faster, or send it fewer buffers.'
                ELSE '. Make it faster, or put queues around it to give it a thread of its own.'
            END
        )
        WHEN 'queue_full' THEN concat(
            'The queue "', last_full.name, '" is ', _logpipe.percent(last_full.fill),
            ' full on average, and no element is clearly the cause: the busiest, ', stage,
            ', works ', _logpipe.percent(busy), ' of the time. Look after the queue for a sink ',
            'that waits for the clock, or for elements that share a thread.'
        )
        ELSE concat(
            stage, ' takes ', _logpipe.percent(share), ' of all element time, at ',
            _logpipe.ms(mean_ms), ' a buffer, and is busy ', _logpipe.percent(busy),
            ' of the time. Start there to cut latency.'
        )
    END AS message,
    CASE code WHEN 'dominant_element' THEN 'layers' ELSE 'utilization' END AS topic,
    CASE code
        WHEN 'dominant_element' THEN 'SELECT layer, mean_ms, share FROM layer_time WHERE run = '
            || _logpipe.literal(run) || ' ORDER BY rank'
        ELSE 'SELECT kind, name, metric, unit, mean, max FROM measures WHERE run = '
            || _logpipe.literal(run) || ' AND kind IN (''element'', ''queue'')'
            || ' AND metric IN (''time'', ''utilization'') ORDER BY metric, kind, mean DESC'
    END AS query,
    CASE code WHEN 'pipeline_bottleneck' THEN 0.5 + busy / 2
        WHEN 'queue_full' THEN least(1, last_full.fill)
        ELSE share * busy
    END AS weight
FROM busiest
WHERE limits IS NOT NULL OR last_full IS NOT NULL
    OR share >= 0.5 AND elements >= 2 AND n >= 10 AND mean_ms >= 1;

CREATE OR REPLACE VIEW _logpipe.stall_findings AS
WITH per_buffer AS NOT MATERIALIZED (
    -- Series with a sample for every buffer, of the best metric that the run has. A time with no
    -- total was only sampled.
    SELECT series_id, run, kind, name, metric, samples, max
    FROM _logpipe.judged
    WHERE samples >= 50 AND run_id NOT IN (FROM _logpipe.holed_runs) AND (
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
    FROM _logpipe.samples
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
FROM stalled;

CREATE OR REPLACE VIEW _logpipe.cpu_findings AS
WITH cores AS (
    SELECT
        run, min(mean) AS least_load, max(mean) AS most_load,
        arg_max(name, mean) AS core,
        count(*) FILTER (mean > 0.5) AS loaded,
        (sum(mean) - max(mean)) / nullif(count(*) - 1, 0) AS others
    FROM _logpipe.judged
    WHERE kind = 'cpu' AND metric = 'utilization' AND n >= 3
    GROUP BY run
)
-- Both are only `info`: the load is the whole machine's, and may be another program's.
SELECT
    run, 'info' AS severity,
    CASE WHEN least_load >= 0.9 THEN 'cpu_saturated' ELSE 'core_saturated' END AS code,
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
FROM cores
WHERE least_load >= 0.9 OR most_load >= 0.9 AND loaded = 1;
