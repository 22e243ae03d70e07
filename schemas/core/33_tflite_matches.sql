-- Which operator of a .tflite file each row of a profile is.

-- XNNPACK names a kernel by its type and layout, as in `Convolution (NHWC, F32) IGEMM`.
CREATE MACRO _logpipe.is_xnnpack_kernel(op_type) AS regexp_matches(op_type, ' \(N[A-Z]+[,)]');

-- What an XNNPACK kernel and the operator that it runs have in common. Empty if it is not known.
CREATE MACRO _logpipe.kernel_family(op_type) AS
CASE WHEN regexp_matches(op_type, '^(Convolution|Fully Connected) \(|CONV_2D$|^FULLY_CONNECTED$')
    THEN 'convolution'
    ELSE regexp_extract(
        upper(replace(op_type, '_', ' ')),
        '^(?:CONSTANT )?(ADD|SUB|MUL|PRELU|PAD|MEAN|SOFTMAX|MAX POOL|AVERAGE POOL|RESIZE BILINEAR)'
            || '(TRACT|TIPLY|ING| 2D)?( \(|$)',
        1
    )
END;

CREATE VIEW _logpipe.tflite_matches AS
WITH profile AS MATERIALIZED (FROM _logpipe.candidate_rows WHERE format = 'tflite'),
operators AS NOT MATERIALIZED (
    SELECT
        recording_id AS model_id, subgraph, position AS model_position,
        layer AS model_layer, op_type AS model_type
    FROM _logpipe.model_layers
),
-- TFLite numbers the operators that it runs itself as the file does.
numbered AS MATERIALIZED (
    SELECT
        run_id, model_id, layer, position, subgraph, model_position,
        model_type IS DISTINCT FROM op_type OR (
            layer <> 'node ' || position
            AND translate(layer, E' ,\t', '') <> translate(model_layer, E' ,\t', '')
        ) AS conflicts
    FROM (SELECT *, position AS model_position FROM profile WHERE kind = 'layer' AND NOT is_kernel)
    LEFT JOIN operators USING (model_id, subgraph, model_position)
    -- A delegate's node is numbered past the last operator, and is not named in capitals.
    WHERE model_type IS NOT NULL OR op_type = upper(op_type)
),
-- XNNPACK's kernels have no names, so they pair in order with the operators that are left.
kernels AS MATERIALIZED (FROM profile WHERE is_kernel AND _logpipe.is_xnnpack_kernel(op_type)),
sequences AS (
    SELECT
        *,
        count(*) FILTER (family = 'convolution') OVER (side ORDER BY place) AS convolutions_so_far,
        count(*) FILTER (family = 'convolution') OVER side AS convolutions
    FROM (
        SELECT *, _logpipe.kernel_family(op_type) AS family
        FROM (
            SELECT run_id, model_id, subgraph, is_kernel, series_id AS place, op_type FROM kernels
            UNION ALL
            SELECT run_id, model_id, subgraph, false, model_position, model_type
            FROM (SELECT DISTINCT run_id, model_id, subgraph FROM kernels)
            JOIN operators USING (model_id, subgraph)
            ANTI JOIN numbered USING (run_id, model_id, subgraph, model_position)
        )
    )
    WHERE family <> ''
    WINDOW side AS (PARTITION BY run_id, model_id, subgraph, is_kernel)
),
pairs AS (
    -- Both sides must have as many convolutions, and as many of a family between two of them.
    SELECT
        run_id, model_id,
        max(place) FILTER (is_kernel) AS series_id,
        max(place) FILTER (NOT is_kernel) AS model_position,
        max(op_type) FILTER (is_kernel) AS kernel_type,
        max(op_type) FILTER (NOT is_kernel) AS model_type
    FROM (
        SELECT *, row_number() OVER (stretch ORDER BY place) AS nth, count(*) OVER stretch AS alike
        FROM sequences
        WHERE convolutions > 0
        WINDOW stretch AS (
            PARTITION BY run_id, model_id, subgraph, is_kernel, family, convolutions_so_far
        )
    )
    GROUP BY run_id, model_id, subgraph, family, convolutions, convolutions_so_far, alike, nth
    HAVING count(*) = 2
    QUALIFY NOT bool_or(
        contains(kernel_type, 'DWConv') AND model_type <> 'DEPTHWISE_CONV_2D'
        OR starts_with(kernel_type, 'Convolution') AND model_type = 'FULLY_CONNECTED'
    ) OVER (PARTITION BY run_id, model_id)
),
-- A whole profile with no delegate lists every operator of the main graph.
unlisted AS (
    SELECT run_id, model_id
    FROM profile
    JOIN _logpipe.runs USING (run_id)
    JOIN (SELECT model_id, count(*) AS wanted FROM operators WHERE subgraph = 0 GROUP BY model_id)
        USING (model_id)
    WHERE status = 'ok' AND run_id NOT IN (FROM _logpipe.runs_with_gaps)
    GROUP BY run_id, model_id, wanted
    HAVING count(*) < wanted AND bool_and(op_type = upper(op_type) AND subgraph = 0)
)
SELECT
    run_id, model_id, layer, position, subgraph, model_position, basis,
    CASE
        WHEN bool_or(conflicts) OVER candidate THEN 'the types or names of its operators differ'
        WHEN (run_id, model_id) IN (SELECT (run_id, model_id) FROM unlisted)
            THEN 'it has more operators than the profile'
        WHEN count(model_position) OVER candidate = 0
            THEN 'its convolutions do not pair with XNNPACK''s kernels (nor can they if the '
                || 'profile has merged the kernels of several partitions)'
    END AS mismatch
FROM (
    SELECT *, 'node number' AS basis FROM numbered
    UNION ALL BY NAME
    SELECT run_id, model_id, layer, position, subgraph, model_position, 'kernel order' AS basis
    FROM kernels
    LEFT JOIN pairs USING (run_id, model_id, series_id)
)
WINDOW candidate AS (PARTITION BY run_id, model_id);
