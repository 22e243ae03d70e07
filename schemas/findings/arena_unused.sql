-- No step ever needs much of the arena. core/42_arena_peaks.sql has the thresholds.
SELECT
    run, 'warning' AS severity, 'arena_unused' AS code, subject,
    format(
        'The {} has {}, of which no step needs more than {}, so {} is spare. If its inputs were '
            || 'once larger, make a new interpreter after resizing; otherwise the space is lost '
            || 'between tensors.',
        subject, _logpipe.bytes(arena_bytes), _logpipe.bytes(highest_peak),
        _logpipe.percent(1 - highest_peak / arena_bytes)
    ) AS message,
    'arena' AS topic, query, 0.6 * (1 - highest_peak / arena_bytes) AS weight
FROM _logpipe.arena_room
WHERE never_used
