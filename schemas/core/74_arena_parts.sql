-- What makes an arena as large as it is. A persistent arena has no peak: all of it is always live.

CREATE VIEW _logpipe.arena_dumps AS
WITH peaks AS (
    SELECT
        run, instance,
        -- Of steps that are as large, the first.
        min({'less': -max, 'step': position, 'layer': name, 'op_type': op_type}) AS top
    FROM _logpipe.usable_series
    WHERE kind = 'step' AND metric = 'memory'
    GROUP BY run, instance
)
SELECT
    run, run_id, instance AS dump, subgraph, max AS size, -top.less AS peak,
    top.step AS step, top.layer AS layer, top.op_type AS op_type
FROM _logpipe.usable_series
LEFT JOIN peaks USING (run, instance)
WHERE kind = 'arena' AND metric = 'size' AND name = 'normal' AND max > 0;

CREATE MACRO _logpipe.tensor(t) AS
coalesce(t['name'], 'tensor ' || t['tensor']) || ' (' || _logpipe.bytes(-t['less']) || ')';
