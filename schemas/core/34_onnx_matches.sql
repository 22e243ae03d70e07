-- Which node of a .onnx file each row of a profile is, and its MACs at the profile's shapes.

CREATE MACRO _logpipe.sizes(shape) AS TRY_CAST(string_split(shape, 'x') AS BIGINT[]);

CREATE VIEW _logpipe.onnx_matches AS
WITH profile AS MATERIALIZED (
    SELECT
        *,
        -- ONNX Runtime also runs a lone normalisation or scaling as a convolution.
        regexp_matches(op_type, 'Conv(olution|Integer|Transpose)?$|MatMul|Gemm$|^FullyConnected')
            AND NOT regexp_matches(layer, '_(bn|mul)_nchwc') AS multiplies,
        contains(layer, '_nchwc') AS has_padded_channels,
        regexp_replace(layer, '^fused |_token_\d+|/\w+Fusion/?|/WithoutBiases$', '', 'g') AS stem
    FROM _logpipe.candidate_rows
    WHERE format = 'onnx' AND kind = 'layer'
),
-- An optimised graph names a row after a node, or after the output of the last node fused into it.
names AS MATERIALIZED (
    SELECT model_id, key, any_value({'subgraph': subgraph, 'own': position, 'main': fuses_into}) AS node
    FROM (
        SELECT
            *, recording_id AS model_id,
            unnest(list_distinct([layer, output, output || '_nchwc'])) AS key
        FROM _logpipe.model_layers
        WHERE output IS NOT NULL
    )
    GROUP BY model_id, key
    HAVING count(*) = 1
),
named AS (
    SELECT
        profile.* EXCLUDE (subgraph),
        coalesce(exact.node, bare.node) AS found,
        found['subgraph'] AS subgraph,
        if(multiplies, found['main'], found['own']) AS model_position
    FROM profile
    LEFT JOIN names AS exact ON exact.model_id = profile.model_id AND exact.key = layer
    LEFT JOIN names AS bare ON bare.model_id = profile.model_id AND bare.key = stem
    -- The runtime adds such rows itself, so they say nothing against the model.
    WHERE found IS NOT NULL OR NOT regexp_matches(op_type, '^(Reorder|Memcpy|Convert|Transpose)')
),
shaped AS (
    SELECT
        named.*,
        if(model.layer = named.layer, 'name', 'name after fusion') AS basis,
        _logpipe.sizes(node.shape) AS output_sizes,
        _logpipe.sizes(node.input_shape) AS input_sizes,
        multiplies AND if(
            has_padded_channels,
            output_sizes[2] NOT BETWEEN channels AND channels + 15,
            NOT list_contains(output_sizes, channels)
        ) AS conflicts,
        CASE WHEN NOT has_padded_channels THEN output_sizes
            WHEN multiplies AND output_sizes IS NOT NULL
                THEN [output_sizes[1], channels] || output_sizes[3:]
        END AS run_shape,
        calls_per_pass * coalesce(
            list_product(run_shape) * macs_per_output,
            CASE
                WHEN named.op_type = 'MatMul' THEN list_product(output_sizes) * input_sizes[-1]
                -- A fused product shows its input before the transposition, so only its size helps.
                WHEN named.op_type = 'FusedMatMul' AND list_contains(
                    input_sizes, list_product(input_sizes) / list_product(output_sizes[:-2])
                ) THEN list_product(input_sizes) * output_sizes[-1]
            END
        ) AS run_macs
    FROM named
    LEFT JOIN _logpipe.model_layers AS model
        ON recording_id = model_id AND model.subgraph = named.subgraph AND model.position = model_position
    LEFT JOIN (
        FROM _logpipe.nodes SEMI JOIN profile USING (run_id)
        QUALIFY count(*) OVER (PARTITION BY run_id, name) = 1
    ) AS node ON node.run_id = named.run_id AND node.name = named.layer
)
SELECT
    run_id, model_id, layer, position, subgraph, model_position, basis,
    multiplies, run_shape, run_macs,
    CASE
        WHEN bool_or(conflicts) OVER candidate THEN 'its layers have other numbers of channels'
        WHEN avg((model_position IS NOT NULL)::INT) OVER candidate < 0.5
            OR avg((model_position IS NOT NULL)::INT) FILTER (multiplies) OVER candidate < 0.8
            THEN 'it lacks too many of the profile''s nodes'
    END AS mismatch
FROM shaped
WINDOW candidate AS (PARTITION BY run_id, model_id);
