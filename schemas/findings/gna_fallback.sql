-- Frames that were meant for the GNA ran in software.
SELECT
    run, 'warning' AS severity, 'gna_fallback' AS code, 'GNA' AS subject,
    if(
        measured,
        coalesce(
            format('Only {:,.0f} calls reached the GNA for {:,.0f} frames', all_calls, all_frames::DOUBLE),
            'Only some frames reached the GNA'
        ) || ', and the rest ran in software. Look for another user of the device',
        'No frame ran on the GNA, so these are the times of its software emulation. Check the driver'
    ) || ', and forbid fallback with -d GNA_HW.' AS message,
    'gna' AS topic,
    'SELECT metric, sum(mean) AS total FROM measures WHERE run = ' || _logpipe.literal(run)
        || ' AND kind = ''gna'' GROUP BY metric ORDER BY metric' AS query,
    if(measured, 0.6, 0.9) AS weight
FROM _logpipe.gna_totals
WHERE fell_back
