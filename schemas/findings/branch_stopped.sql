-- A sink that fell silent while its source went on. Its rate covers the silence; its link's does not.
WITH thresholds AS (SELECT 0.85 AS most_share_of_rate, 10 AS fewest_buffers)
SELECT
    run, 'warning' AS severity, 'branch_stopped' AS code, name AS subject,
    format(
        '{} got {:,} buffers at {} a second, and then none for the last {} of the stream. Look for an element on its branch that hangs or stops passing buffers on.',
        name, buffers, _logpipe.figure(per_second), _logpipe.ms(1000 * buffers * (1 / rate - 1 / per_second))
    ) AS message,
    'pipeline' AS topic,
    'SELECT upstream, downstream, buffers, per_second FROM links WHERE run = ' || _logpipe.literal(run) AS query,
    1 - 0.3 * rate / per_second AS weight
FROM _logpipe.link_rates
JOIN _logpipe.stages USING (run_id)
JOIN _logpipe.nodes USING (run_id, name)
CROSS JOIN thresholds
WHERE name = downstream AND role = 'sink' AND buffers >= fewest_buffers
    AND rate < most_share_of_rate * per_second
