-- An accelerator was asked for and ran nothing.
SELECT
    run, 'warning' AS severity, 'delegate_unused' AS code, subject,
    format(
        '{} was asked for and took nothing, so the model ran on the CPU{}. Check that the device '
            || 'has that accelerator, and that it supports the model''s operators and types.',
        accelerator, coalesce(', at ' || _logpipe.ms(latency_ms) || ' an inference', '')
    ) AS message,
    'run' AS topic, query, 0.9 AS weight
FROM _logpipe.delegations
WHERE delegation = 'none' AND status <> 'failed'
