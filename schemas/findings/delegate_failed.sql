-- An accelerator could not be applied.
SELECT
    run, 'warning' AS severity, 'delegate_failed' AS code, subject,
    format(
        '{} could not be applied, so nothing here measures it. The reason is in logpipe problems.',
        accelerator
    ) AS message,
    'run' AS topic,
    'SELECT delegation, code, message FROM runs LEFT JOIN problems USING (run) WHERE run = '
        || _logpipe.literal(run) AS query,
    0.7 AS weight
FROM _logpipe.delegations
WHERE delegation = 'failed'
