-- Nothing shows that a GNA did the work. The reader knows which programs print zeros on hardware.
SELECT
    run, if(why_zero IS NULL, 'info', 'warning') AS severity, 'gna_not_measured' AS code,
    'GNA' AS subject,
    coalesce(
        why_zero,
        'The log has no GNA counters, so nothing shows that a GNA did the work. '
            || 'If one should have, record again with -d GNA_HW -pc.'
    ) AS message,
    'gna' AS topic, query, 0.3 AS weight
FROM _logpipe.gna_totals
LEFT JOIN (
    SELECT run_id, min(message) AS why_zero
    FROM _logpipe.problems
    WHERE code = 'not_measured' AND starts_with(message, 'GNA')
    GROUP BY run_id
) USING (run_id)
WHERE NOT measured AND NOT fell_back
