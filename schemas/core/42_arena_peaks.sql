-- What makes an arena as large as it is. A persistent arena has no peak: all of it is always live.

CREATE VIEW _logpipe.arena_dumps AS
SELECT
    run, run_id, dump, subgraph, max::BIGINT AS arena_bytes, peak_bytes, step,
    coalesce(model_layer, layer) AS layer, coalesce(model_type, step_type) AS op_type
FROM (
    SELECT run, run_id, instance AS dump, subgraph, max
    FROM _logpipe.usable_series
    WHERE kind = 'arena' AND metric = 'size' AND name = 'normal' AND max > 0
)
LEFT JOIN (
    -- Of steps that are equally large, the first.
    SELECT
        run_id, instance AS dump, max::BIGINT AS peak_bytes, position AS step, name AS layer,
        op_type AS step_type, note
    FROM _logpipe.series
    WHERE kind = 'step' AND metric = 'memory'
    QUALIFY row_number() OVER (PARTITION BY run_id, instance ORDER BY max DESC, position) = 1
) USING (run_id, dump)
LEFT JOIN _logpipe.named_steps USING (run_id, dump, note);

-- The tensors that are live at each run's highest peak, and the peak that would be left.
CREATE VIEW _logpipe.peak_tensors AS
WITH highest AS (
    FROM _logpipe.arena_dumps
    QUALIFY row_number() OVER (
        PARTITION BY run ORDER BY coalesce(peak_bytes, arena_bytes) DESC, dump
    ) = 1
)
SELECT
    run, dump, subgraph, step, layer, op_type, arena_bytes, peak_bytes,
    tensor, name, size_bytes, first_step, last_step,
    max(live - if(other BETWEEN first_step AND last_step, size_bytes, 0)) AS peak_without_bytes,
    if(
        last_step > first_step + 1,
        max(live - if(other BETWEEN first_step + 2 AND last_step, size_bytes, 0)),
        NULL
    ) AS peak_if_freed_bytes
FROM highest
JOIN _logpipe.named_tensors USING (run_id, dump)
JOIN (
    SELECT run_id, instance AS dump, position AS other, max::BIGINT AS live
    FROM _logpipe.series
    WHERE kind = 'step' AND metric = 'memory'
) USING (run_id, dump)
WHERE peak_bytes > 0 AND step BETWEEN first_step AND last_step
GROUP BY
    run, dump, subgraph, step, layer, op_type, arena_bytes, peak_bytes,
    tensor, name, size_bytes, first_step, last_step;

-- Each run's buffer with the most room at its last peak. Dumps of one size are of one buffer.
CREATE VIEW _logpipe.arena_room AS
WITH thresholds AS (SELECT 0.25 AS least_share, 64 * 1024 AS least_bytes),
buffers AS (
    SELECT
        run, concat('arena', ' of subgraph ' || subgraph) AS subject, arena_bytes,
        max(dump) AS last_dump,
        arg_max(peak_bytes, dump) AS last_peak,
        max(peak_bytes) AS highest_peak,
        count(peak_bytes) = count(*) AS all_known
    FROM _logpipe.arena_dumps
    GROUP BY run, subgraph, arena_bytes
    -- The last size is the one that is kept.
    QUALIFY last_dump = max(last_dump) OVER (PARTITION BY run, subgraph)
)
SELECT
    run, subject, arena_bytes, last_peak, highest_peak,
    arena_bytes - highest_peak >= greatest(least_share * arena_bytes, least_bytes) AS never_used,
    'SELECT * FROM arenas WHERE run = ' || _logpipe.literal(run) || ' ORDER BY dump' AS query
FROM buffers, thresholds
WHERE all_known AND arena_bytes - last_peak >= greatest(least_share * arena_bytes, least_bytes)
QUALIFY row_number() OVER (PARTITION BY run ORDER BY arena_bytes - last_peak DESC, last_dump) = 1;
