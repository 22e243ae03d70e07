-- A branch whose records stop before any sink. It may be dead, or the latency tracer lost it.
SELECT
    run, 'info' AS severity, 'dead_end' AS code, name AS subject,
    format(
        'Buffers leave {}, but no later element or sink has a record of them. They may be dropped, or go into a muxer or out of a bin: the stats tracer would tell.',
        name
    ) AS message,
    'pipeline' AS topic,
    'SELECT upstream, downstream, buffers, basis FROM links WHERE run = ' || _logpipe.literal(run) AS query,
    0.5 AS weight
FROM (
    SELECT
        run, name, role, count(downstream) AS outputs,
        bool_and(bool_and(basis = 'latency')) OVER (PARTITION BY run) AS is_implied,
        bool_or(role = 'sink') OVER (PARTITION BY run) AS has_sinks
    FROM _logpipe.nodes AS node
    JOIN _logpipe.runs USING (run_id)
    LEFT JOIN _logpipe.links AS link ON link.run_id = node.run_id AND upstream = name
    WHERE role IS NOT NULL AND status <> 'failed'
    GROUP BY run, name, role
)
WHERE outputs = 0 AND role NOT IN ('source', 'sink') AND is_implied AND has_sinks
