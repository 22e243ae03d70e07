-- Where an arena peaks, what is live there, and how far two changes would lower the peak.
WITH thresholds AS (SELECT 0.05 AS least_gain, 4 * 1024 * 1024 AS notable_bytes),
live AS (
    SELECT *, coalesce(name, 'tensor ' || tensor) AS title FROM _logpipe.peak_tensors
),
peaks AS (
    SELECT
        run, subgraph, step, layer, op_type, arena_bytes, peak_bytes,
        list(format('{} ({})', title, _logpipe.bytes(size_bytes)) ORDER BY size_bytes DESC, tensor)
            AS held,
        first(live ORDER BY size_bytes DESC, peak_without_bytes, tensor) AS largest,
        first(live ORDER BY last_step - first_step DESC, size_bytes DESC, tensor) AS longest
    FROM live
    GROUP BY run, subgraph, step, layer, op_type, arena_bytes, peak_bytes
)
SELECT
    run, 'info' AS severity, 'arena_peak' AS code, layer AS subject,
    format(
        'The arena peaks at {} in step {} ({}), which holds {}.{} Without {}, the peak would {}.{}',
        _logpipe.bytes(peak_bytes),
        concat(step, if(subgraph > 0, ' of subgraph ' || subgraph, '')),
        concat_ws(', ', layer, op_type),
        array_to_string(held[:3], ', ') || if(len(held) > 3, format(' and {} more', len(held) - 3), ''),
        if(
            arena_bytes - peak_bytes >= least_gain * arena_bytes,
            format(' The arena is {} larger.', _logpipe.bytes(arena_bytes - peak_bytes)), ''
        ),
        largest['title'],
        if(
            largest['peak_without_bytes'] < peak_bytes,
            'be ' || _logpipe.bytes(largest['peak_without_bytes']),
            'stay, as another step needs as much'
        ),
        if(
            longest['peak_if_freed_bytes'] <= (1 - least_gain) * peak_bytes,
            format(
                ' If {} were freed after step {} and not {}, it would be {}.',
                longest['title'], longest['first_step'] + 1, longest['last_step'],
                _logpipe.bytes(longest['peak_if_freed_bytes'])
            ),
            ''
        )
    ) AS message,
    'arena' AS topic,
    'SELECT name, tensor, size_bytes, first_step, last_step, peak_without_bytes, peak_if_freed_bytes'
        || ' FROM peak_tensors WHERE run = ' || _logpipe.literal(run)
        || ' ORDER BY size_bytes DESC, tensor' AS query,
    0.1 + 0.4 * peak_bytes / (peak_bytes + notable_bytes) AS weight
FROM peaks, thresholds
