-- What makes an arena as large as it is. A persistent arena has no peak: all of it is always live.

CREATE OR REPLACE VIEW _logpipe.arena_dumps AS
WITH peaks AS (
    SELECT
        run, instance,
        -- Of steps that are as large, the first.
        min({'less': -max, 'step': position, 'layer': name, 'op_type': op_type}) AS top
    FROM _logpipe.judged
    WHERE kind = 'step' AND metric = 'memory'
    GROUP BY run, instance
)
SELECT
    run, run_id, instance AS dump, subgraph, max AS size, -top.less AS peak,
    top.step AS step, top.layer AS layer, top.op_type AS op_type
FROM _logpipe.judged
LEFT JOIN peaks USING (run, instance)
WHERE kind = 'arena' AND metric = 'size' AND name = 'normal' AND max > 0;

CREATE OR REPLACE MACRO _logpipe.tensor(t) AS
coalesce(t['name'], 'tensor ' || t['tensor']) || ' (' || _logpipe.bytes(-t['less']) || ')';

CREATE OR REPLACE VIEW _logpipe.arena_peak_findings AS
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
FROM live;

CREATE OR REPLACE VIEW _logpipe.arena_space_findings AS
WITH buffers AS (
    -- Dumps of one size are snapshots of one buffer, and the last size is the one that is kept.
    SELECT
        run, subgraph, size,
        max(dump) AS last_dump,
        arg_max(peak, dump) AS last_peak,
        max(peak) AS highest_peak,
        count(peak) = count(*) AS all_known
    FROM _logpipe.arena_dumps
    GROUP BY run, subgraph, size
    QUALIFY last_dump = max(last_dump) OVER (PARTITION BY run, subgraph)
),
roomy AS (
    SELECT *, size - highest_peak >= greatest(size / 4, 65536) AS never_used
    FROM buffers
    WHERE all_known AND size - last_peak >= greatest(size / 4, 65536)
    QUALIFY row_number() OVER (PARTITION BY run ORDER BY size - last_peak DESC, last_dump) = 1
)
SELECT
    run,
    CASE WHEN never_used THEN 'warning' ELSE 'info' END AS severity,
    CASE WHEN never_used THEN 'arena_unused' ELSE 'arena_oversized' END AS code,
    concat('arena', ' of subgraph ' || subgraph) AS subject,
    concat(
        'The ', subject, ' has ', _logpipe.bytes(size),
        CASE WHEN never_used THEN concat(
            ', of which no step needs more than ', _logpipe.bytes(highest_peak), ', so ',
            _logpipe.percent(1 - highest_peak / size), ' is spare. If its inputs were once larger, ',
            'make a new interpreter after resizing; otherwise the space is lost between tensors.'
        ) ELSE concat(
            ', kept from an earlier plan, while the last one needs only ', _logpipe.bytes(last_peak),
            '. To get the rest back, release the arena or make a new interpreter after resizing.'
        ) END
    ) AS message,
    'arena' AS topic,
    'SELECT * FROM arenas WHERE run = ' || _logpipe.literal(run) || ' ORDER BY dump' AS query,
    0.6 * (1 - CASE WHEN never_used THEN highest_peak ELSE last_peak END / size) AS weight
FROM roomy;
