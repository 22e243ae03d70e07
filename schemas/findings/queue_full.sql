-- A queue that stays full although no element after it is a bottleneck. That is a fault only where
-- it makes another branch wait.
WITH thresholds AS (SELECT 5 AS least_blocking_ms, 0.25 AS least_sink_share),
pairs AS (
    SELECT
        own, other, least_blocking_ms,
        list_contains(other.upstream_threads, own.thread) AS is_after,
        other.sink.held_ms * other.sink.rate / 1000 >= least_sink_share AS sink_holds,
        -- A branch that is backed up itself loses nothing by waiting.
        NOT is_after AND NOT other.backed_up AND list_contains(other.upstream_threads, own.feeder)
            AS is_other_branch
    FROM _logpipe.threads AS own
    JOIN _logpipe.threads AS other USING (run, run_id)
    CROSS JOIN thresholds
    WHERE own.backed_up AND NOT own.dropping
),
queues AS (
    SELECT
        own.run AS run, any_value(own) AS own,
        arg_max(other.sink, other.sink.held_ms) FILTER (is_after AND sink_holds) AS sink,
        string_agg(other.sink.name, ' and ' ORDER BY other.sink.name) FILTER (
            is_other_branch
            AND (own.blocks_ms >= least_blocking_ms OR other.sink.rate < 0.9 * other.sink.wanted_rate)
        ) AS delayed,
        bool_or(other.timed > 0 AND other.slowest IS NOT NULL) AS is_timed
    FROM pairs
    GROUP BY own.run, own.thread
    -- A bottleneck explains it, also one on a muxer's other input or at an unknown place. And of
    -- full queues in a row, the first speaks for all.
    HAVING NOT bool_or(other.is_bottleneck AND (is_after OR sink_holds IS NULL OR own.sink IS NULL))
        AND NOT bool_or(other.backed_up AND other.thread IS NOT DISTINCT FROM own.feeder)
)
SELECT
    run, if(delayed IS NULL, 'info', 'warning') AS severity, 'queue_full' AS code,
    own.thread AS subject,
    format(
        '{} stays full{}{}.{} {}',
        own.thread,
        coalesce(
            ', and buffers wait ' || _logpipe.ms(own.wait_ms) || ' in it',
            ', at ' || _logpipe.percent(own.fill) || ' on average', ''
        ),
        CASE WHEN sink IS NULL THEN ''
            WHEN sink.paced THEN format(', because {} waits for the clock', sink.name)
            ELSE format(', because {} holds each buffer for {}', sink.name, _logpipe.ms(sink.held_ms))
        END,
        coalesce(
            ' It blocks the tee' || coalesce(' for ' || _logpipe.ms(own.blocks_ms) || ' a buffer', '')
                || ', which delays ' || delayed || '.',
            ''
        ),
        CASE
            WHEN sink.paced AND delayed IS NULL THEN 'That is normal in playback.'
            WHEN sink.paced THEN format(
                'Make {} longer or leaky, or set sync=false on {}.', own.thread, sink.name
            )
            WHEN sink.paced IS NULL AND sink IS NOT NULL THEN
                'The stats tracer would tell whether it works or waits for the clock.'
            WHEN sink IS NOT NULL THEN format('Make {} faster, or {} leaky.', sink.name, own.thread)
            WHEN is_timed THEN
                'No timed element explains it. The tracers latency(flags=pipeline+element), stats and rusage together show what a sink or a muxer waits for.'
            ELSE 'The log times no element, so it cannot tell why: add the tracer latency(flags=pipeline+element).'
        END
    ) AS message,
    'pipeline' AS topic,
    'SELECT kind, name, metric, unit, mean, max FROM measures WHERE run = ' || _logpipe.literal(run)
        || ' AND kind IN (''element'', ''queue'', ''sink'') AND metric IN (''time'', ''utilization'')'
        || ' ORDER BY metric, kind, mean DESC' AS query,
    0.6 AS weight
FROM queues
