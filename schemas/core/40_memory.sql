-- Where the memory goes.

CREATE VIEW _logpipe.arenas AS
WITH peaks AS (
    SELECT run, instance, max(max) AS peak
    FROM _logpipe.measures
    WHERE kind = 'step' AND metric = 'memory'
    GROUP BY run, instance
)
SELECT
    run, instance AS dump, name AS arena, subgraph,
    max::BIGINT AS size_bytes,
    peak::BIGINT AS peak_bytes,
    -- A released arena prints size 0 and still lists its tensors: its use is unknown.
    peak / nullif(max, 0) AS utilization
FROM _logpipe.measures
LEFT JOIN peaks USING (run, instance)
WHERE kind = 'arena' AND metric = 'size';

CREATE VIEW _logpipe.layer_memory AS
WITH layers AS (
    SELECT
        run, run_id, instance AS dump, kind, position, name AS layer,
        min(op_type) AS op_type, min(note) AS note,
        sum(coalesce(total, max))::BIGINT AS bytes
    FROM _logpipe.measures
    WHERE metric IN ('memory', 'output_size') AND kind IN ('step', 'layer', 'delegate', 'shared')
    GROUP BY run, run_id, instance, kind, position, name
)
SELECT
    run, dump, arena, subgraph,
    row_number() OVER (PARTITION BY run, dump ORDER BY bytes DESC, position, layers.layer) AS rank,
    CASE WHEN kind = 'step' THEN position END AS step,
    coalesce(model_layer, layer) AS layer, coalesce(model_type, op_type) AS op_type, bytes,
    bytes / nullif(
        CASE WHEN kind = 'step' THEN size_bytes ELSE sum(bytes) OVER (PARTITION BY run, dump) END, 0
    ) AS share
FROM layers
LEFT JOIN _logpipe.arenas USING (run, dump)
LEFT JOIN _logpipe.named_steps USING (run_id, dump, note)
WHERE bytes IS NOT NULL;

CREATE VIEW _logpipe.memory AS
SELECT run, name AS kind, max(max)::BIGINT AS peak_bytes
FROM _logpipe.measures
WHERE measures.kind = 'memory' AND metric = 'size' AND max IS NOT NULL
GROUP BY run, name
UNION ALL
SELECT run, 'arena', sum(largest)::BIGINT
FROM (SELECT run, max(size_bytes) AS largest FROM _logpipe.arenas GROUP BY run, subgraph, arena)
GROUP BY run
HAVING count(largest) > 0;
