-- How busy or full each resource was.

CREATE OR REPLACE VIEW utilization AS
SELECT run, kind, name, mean, max AS peak, note AS basis
FROM _logpipe.measures
WHERE metric = 'utilization'
UNION ALL
SELECT
    run, 'arena',
    concat(arena, ', dump ', dump),
    avg(share), max(share),
    'live bytes over arena size, per step'
FROM _logpipe.layer_memory
WHERE dump IS NOT NULL
GROUP BY run, dump, arena
UNION ALL
SELECT
    run, 'gna', 'GNA',
    -- A ratio of sums, so that a long utterance weighs more than a short one.
    sum(total - stall) / nullif(sum(total) FILTER (stall IS NOT NULL), 0),
    max((total - stall) / nullif(total, 0)),
    CASE WHEN count(total) = 0 THEN 'not measured' ELSE 'active over total hardware time' END
FROM _logpipe.gna_counters
GROUP BY run
HAVING count(total) + count(covers) > 0;  -- a run on the CPU prints no counters at all

COMMENT ON VIEW utilization IS 'One row per resource.';
COMMENT ON COLUMN utilization.run IS 'The run.';
COMMENT ON COLUMN utilization.kind IS 'cpu, gpu, bus (the memory controller), thread, process, element (busy share), queue (fill), arena or gna (active over total).';
COMMENT ON COLUMN utilization.name IS 'Which one. For cpu, the core''s number.';
COMMENT ON COLUMN utilization.mean IS 'Mean use, 0 to 1.';
COMMENT ON COLUMN utilization.peak IS 'Highest use, where the log shows it over time.';
COMMENT ON COLUMN utilization.basis IS 'How it was obtained, and whether it is an estimate.';
