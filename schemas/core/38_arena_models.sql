-- The model that an arena dump is of: the one candidate whose tensors have the dump's sizes.

CREATE VIEW _logpipe.arena_models AS
SELECT run_id, dump, model_id, subgraph
FROM _logpipe.tensors AS dumped
JOIN _logpipe.model_candidates USING (run_id)
JOIN (
    SELECT run_id, instance AS dump, coalesce(subgraph, 0) AS subgraph
    FROM _logpipe.series
    WHERE kind = 'arena' AND metric = 'size'
) USING (run_id, dump)
-- Ids that the file lacks are scratch space, and say nothing.
JOIN (SELECT recording_id AS model_id, * FROM _logpipe.model_tensors) AS stored
    USING (model_id, subgraph, tensor)
GROUP BY run_id, dump, model_id, subgraph
HAVING count(stored.size_bytes) >= 2 AND bool_and(stored.size_bytes = dumped.size_bytes)
QUALIFY count(*) OVER (PARTITION BY run_id, dump) = 1;

-- A log cuts names short, or has none.
CREATE VIEW _logpipe.named_tensors AS
SELECT dumped.* REPLACE (coalesce(stored.name, dumped.name) AS name)
FROM _logpipe.tensors AS dumped
LEFT JOIN (
    SELECT run_id, dump, tensor, name
    FROM _logpipe.arena_models
    JOIN (SELECT recording_id AS model_id, * FROM _logpipe.model_tensors) USING (model_id, subgraph)
) AS stored USING (run_id, dump, tensor);

-- A step's series notes the id of its node.
CREATE VIEW _logpipe.named_steps AS
SELECT
    run_id, dump, 'node ' || position AS note, layer AS model_layer, op_type AS model_type
FROM _logpipe.arena_models
JOIN (SELECT recording_id AS model_id, * FROM _logpipe.model_layers) USING (model_id, subgraph);
