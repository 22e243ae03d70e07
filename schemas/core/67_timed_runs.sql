-- The latencies that are set against those of other runs. Only complete runs count.

CREATE VIEW _logpipe.timed_runs AS
SELECT run, source, device, build, identity_labels, delegation, recording_id, name, p50_ms, mean_ms
FROM _logpipe.latency
JOIN _logpipe.run_configurations USING (run)
JOIN (SELECT run, delegation, recording_id FROM _logpipe.runs) USING (run)
WHERE status = 'ok' AND coalesce(p50_ms, mean_ms) > 0;
