-- The arena keeps the size of an earlier plan. core/42_arena_peaks.sql has the thresholds.
SELECT
    run, 'info' AS severity, 'arena_oversized' AS code, subject,
    format(
        'The {} has {}, kept from an earlier plan, while the last one needs only {}. To get the '
            || 'rest back, release the arena or make a new interpreter after resizing.',
        subject, _logpipe.bytes(arena_bytes), _logpipe.bytes(last_peak)
    ) AS message,
    'arena' AS topic, query, 0.6 * (1 - last_peak / arena_bytes) AS weight
FROM _logpipe.arena_room
WHERE NOT never_used
