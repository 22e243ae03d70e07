-- The log cannot tell where a pipeline's time goes, so this blames nobody and names a tracer.
WITH thresholds AS (SELECT 0.85 AS least_share_of_rate, 0.5 AS least_sink_share),
pipelines AS (
    SELECT
        run,
        sum(timed) > 0 AS is_timed,
        coalesce(
            min({'rate': head_rate, 'wanted': head_wanted_rate}) FILTER (
                head_role = 'source' AND head_rate < least_share_of_rate * head_wanted_rate
            ),
            if(is_timed OR bool_or(loses), NULL, min({'rate': sink.rate, 'wanted': sink.wanted_rate})
                FILTER (sink.rate < least_share_of_rate * sink.wanted_rate))
        ) AS slow,
        max({'ms': sink.held_ms, 'name': sink.name}) FILTER (
            sink.paced IS NULL AND sink.held_ms * sink.rate / 1000 >= least_sink_share
        ) AS holder,
        min(thread) FILTER (head_role = 'source') AS source
    FROM _logpipe.threads, thresholds
    GROUP BY run
    HAVING NOT bool_or(is_bottleneck OR backed_up AND sink.held_ms IS NOT NULL)
)
SELECT
    run, if(slow IS NULL, 'info', 'warning') AS severity, 'cause_unknown' AS code,
    CASE WHEN slow IS NOT NULL THEN 'rate' ELSE coalesce(holder.name, 'tracers') END AS subject,
    format(
        '{}{}',
        coalesce(format(
            'The pipeline passes {} of {} buffers a second. ',
            _logpipe.figure(slow.rate), _logpipe.figure(slow.wanted)
        ), ''),
        CASE
            WHEN holder IS NOT NULL THEN format(
                '{} holds each buffer for {}. The stats tracer would tell whether it works or waits for the clock.',
                holder.name, _logpipe.ms(holder.ms)
            )
            WHEN is_timed THEN 'No timed element explains that, so the time goes in a source or a sink. Add the rusage tracer, or a queue before each sink, to tell which.'
            ELSE 'The log times no element, so it cannot tell where the time goes: add the tracer latency(flags=pipeline+element), or GstShark''s proctime.'
        END
    ) AS message,
    'pipeline' AS topic,
    'SELECT kind, name, metric, unit, mean FROM measures WHERE run = ' || _logpipe.literal(run)
        || ' AND metric IN (''latency'', ''time'', ''throughput'') ORDER BY metric, kind, name' AS query,
    if(slow IS NULL, 0.1, 0.6) AS weight
FROM pipelines
WHERE slow IS NOT NULL OR holder IS NOT NULL OR source IS NOT NULL AND NOT is_timed
