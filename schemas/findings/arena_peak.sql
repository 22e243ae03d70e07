WITH highest AS (
    SELECT * FROM _logpipe.arena_dumps
    QUALIFY row_number() OVER (PARTITION BY run ORDER BY coalesce(peak, size) DESC, dump) = 1
),
live AS (
    SELECT
        run, dump, subgraph, peak, step, layer, op_type,
        count(*) AS tensors,
        min({'less': -size_bytes, 'tensor': tensor, 'name': name}, 3) AS largest
    FROM highest
    JOIN _logpipe.tensors USING (run_id, dump)
    WHERE peak > 0 AND step BETWEEN first_step AND last_step
    GROUP BY ALL
)
SELECT
    run, 'info' AS severity, 'arena_peak' AS code, layer AS subject,
    concat(
        'The arena peaks at ', _logpipe.bytes(peak), ' in step ', step,
        CASE WHEN subgraph > 0 THEN ' of subgraph ' || subgraph END,
        ' (', concat_ws(', ', layer, op_type), '), which holds ',
        concat_ws(
            ', ', _logpipe.tensor(largest[1]), _logpipe.tensor(largest[2]), _logpipe.tensor(largest[3])
        ),
        CASE WHEN tensors > 3 THEN ' and ' || tensors - 3 || ' more' END,
        '. To lower the peak, shrink or quantize what is live there.'
    ) AS message,
    'arena' AS topic,
    concat(
        'SELECT tensor, name, size_bytes, first_step, last_step FROM tensors WHERE run = ',
        _logpipe.literal(run), ' AND dump = ', dump, ' AND ', step,
        ' BETWEEN first_step AND last_step ORDER BY size_bytes DESC, tensor'
    ) AS query,
    0.1 + 0.4 * peak / (peak + 4194304) AS weight
FROM live
