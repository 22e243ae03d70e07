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
FROM roomy
