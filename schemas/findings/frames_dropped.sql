-- An element that loses buffers, and the thread after it that is too slow to take them.
WITH thresholds AS (SELECT 3 AS fewest_dropped, 0.02 AS least_share),
losses AS (
    SELECT
        lost.run, element, buffers_in, dropped, share, lost.wanted_rate,
        element = lost.thread AS is_queue,
        arg_min(later.slowest, len(later.upstream_threads)) FILTER (is_bottleneck) AS slow,
        any_value(later.slowest) FILTER (later.thread = element) AS next,
        bool_or(later.timed > 0) AS is_timed
    FROM _logpipe.drops AS lost
    CROSS JOIN thresholds
    LEFT JOIN _logpipe.threads AS later
        ON later.run = lost.run AND list_contains(later.upstream_threads, lost.thread)
    WHERE status <> 'failed' AND dropped >= fewest_dropped AND share >= least_share
    GROUP BY ALL
)
SELECT
    run, 'warning' AS severity, 'frames_dropped' AS code, element AS subject,
    format(
        '{} dropped {:,} of {:,} frames ({}){}',
        element, dropped, buffers_in, _logpipe.percent(share),
        coalesce(CASE
            WHEN dropped = buffers_in THEN ', so nothing after it ever ran. Check its properties and caps.'
            WHEN NOT is_queue THEN '. Unless it is meant to, check its properties and whether it acts on QoS events.'
            WHEN slow IS NOT NULL THEN format(
                ', because {} takes {} and frames come every {}. Make {} faster, or lower the rate before {}.',
                slow.name, _logpipe.ms(slow.mean_ms), _logpipe.ms(1000 / wanted_rate), slow.name, element
            )
            WHEN next.max_ms >= 2000 / wanted_rate THEN format(
                '. After it, {} sometimes takes up to {}, and frames come every {}. See logpipe frames.',
                next.name, _logpipe.ms(next.max_ms), _logpipe.ms(1000 / wanted_rate)
            )
            WHEN NOT is_timed THEN '. The log times no element, so it cannot tell why: add the tracer latency(flags=pipeline+element).'
        END, '. No timed element after it explains that. The stats and rusage tracers show what a sink takes.')
    ) AS message,
    'pipeline' AS topic,
    'SELECT element, buffers_in, dropped, share FROM drops WHERE run = ' || _logpipe.literal(run)
        || ' ORDER BY dropped DESC' AS query,
    0.5 + 0.3 * share AS weight
FROM losses
