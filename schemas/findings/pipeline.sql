WITH placed AS (
    SELECT
        *,
        arg_max({'name': stage, 'fill': used}, position) FILTER (is_full) OVER earlier AS queue,
        max(mean_ms) FILTER (is_queue) OVER earlier AS longest_wait_ms,
        bool_and(is_full) FILTER (is_queue) OVER earlier AS only_full_queues_before,
        count(*) FILTER (is_queue) OVER earlier AS thread
    FROM _logpipe.timed_stages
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
    OR share >= 0.5 AND elements >= 2 AND n >= 10 AND mean_ms >= 1
