-- The element that takes most of the time of a pipeline that keeps up.
WITH thresholds AS (SELECT 0.5 AS least_share, 1 AS least_ms, 10 AS fewest_buffers),
pipelines AS (
    SELECT run, arg_max(slowest, slowest.load) AS element
    FROM _logpipe.threads
    GROUP BY run
    HAVING NOT bool_or(is_bottleneck OR backed_up OR dropping)
        AND NOT coalesce(bool_or(sink.paced IS NULL AND sink.held_ms > slowest.mean_ms), false)
        AND NOT coalesce(bool_or(head_role = 'source' AND head_rate < 0.85 * head_wanted_rate), false)
)
SELECT
    run, 'info' AS severity, 'dominant_element' AS code, layer AS subject,
    format(
        '{} takes {} of all element time, at {} a buffer, and is busy {} of the time. Start there to cut latency, unless a sink does work of its own.',
        layer, _logpipe.percent(share), _logpipe.ms(mean_ms), _logpipe.percent(element.busy)
    ) AS message,
    'layers' AS topic,
    'SELECT layer, mean_ms, share FROM layer_time WHERE run = ' || _logpipe.literal(run)
        || ' ORDER BY rank' AS query,
    share * element.busy AS weight
FROM pipelines
JOIN _logpipe.layer_time USING (run)
CROSS JOIN thresholds
WHERE layer = element.name AND share >= least_share AND share < 1 AND mean_ms >= least_ms
    AND element.n >= fewest_buffers AND element.busy IS NOT NULL
