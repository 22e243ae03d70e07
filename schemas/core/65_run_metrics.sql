-- Each run's value of each metric in logpipe/model/metrics.py. `n` is the number of passes timed.

CREATE VIEW _logpipe.run_metrics AS
SELECT
    run, name, n,
    unnest(['latency_p50', 'latency_mean', 'latency_p90', 'latency_p99', 'first', 'init']) AS metric,
    unnest([p50_ms, mean_ms, p90_ms, p99_ms, first_ms, init_ms]) AS value
FROM _logpipe.latency
UNION ALL BY NAME
-- Which pad is slowest may differ from run to run, so its name is left out.
SELECT
    run, 'throughput' AS metric,
    if(bool_or(kind = 'pad'), 'slowest pad', min(name)) AS name, min(mean) AS value
FROM _logpipe.measures
WHERE metric = 'throughput' AND kind <> 'sink' AND mean IS NOT NULL
GROUP BY run
UNION ALL BY NAME
SELECT run, metric, name, mean AS value
FROM _logpipe.measures
WHERE metric = 'throughput' AND kind = 'sink'
    OR metric = 'power' AND name = 'board'
UNION ALL BY NAME
SELECT
    run, unnest(['power', 'energy']) AS metric, 'estimate' AS name,
    unnest([power_w, energy_mj]) AS value
FROM _logpipe.energy
UNION ALL BY NAME
-- An element that lost nothing has a row too, or its good runs would be missing from a mean.
SELECT run, 'dropped' AS metric, name, if(dropped > 0, dropped / buffers_in, 0) AS value
FROM _logpipe.stages
JOIN _logpipe.runs USING (run_id)
WHERE dropped IS NOT NULL
UNION ALL BY NAME
SELECT run, 'memory_' || kind AS metric, kind AS name, peak_bytes AS value
FROM _logpipe.memory
UNION ALL BY NAME
SELECT
    run, 'layer_time' AS metric,
    unnest(['layer means', 'layer medians']) AS name,
    unnest([fsum(steady_ms), if(count(p50_ms) = count(*), fsum(p50_ms), NULL)]) AS value
FROM _logpipe.layer_time
WHERE steady_ms IS NOT NULL
GROUP BY run;

-- The latency that stands for a run among its peers: the median, unless more of them have a mean.
-- A median is never set against a mean. analysis/configurations.py chooses by the same rule.
CREATE MACRO _logpipe.typical_ms(p50_ms, mean_ms, peers) AS
if(count(p50_ms) OVER (PARTITION BY peers) >= count(mean_ms) OVER (PARTITION BY peers), p50_ms, mean_ms);
