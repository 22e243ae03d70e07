-- An accelerator left some operators to the CPU. A profile says which, and what they cost. It also
-- reveals this of a delegate that the log does not report on, such as the default XNNPACK.
WITH thresholds AS (SELECT 0.2 AS serious_share),
partial AS (
    SELECT
        delegations.*, steady_ms, share, op_types,
        coalesce(share, 1 - taken / nullif(nodes, 0)) AS left_over,
        coalesce(left_over >= serious_share, false) AS is_serious
    FROM _logpipe.delegations
    LEFT JOIN (FROM _logpipe.time_breakdown WHERE part = 'fallback' AND is_whole) USING (run)
    CROSS JOIN thresholds
    WHERE status <> 'failed' AND (delegation = 'partial' OR delegation IS NULL AND share >= serious_share)
)
SELECT
    run, if(is_serious, 'warning', 'info') AS severity, 'delegate_partial' AS code,
    if(subject = 'cpu', 'xnnpack', subject) AS subject,
    format(
        '{} took {}. {}',
        if(partial.subject = 'cpu', 'The xnnpack delegate', accelerator),
        coalesce(taken || ' of the model''s ' || nodes || ' nodes', 'only a part of the model'),
        coalesce(
            format(
                'What it left takes {} of an inference, {}: {}.{}',
                _logpipe.percent(share), _logpipe.ms(steady_ms),
                array_to_string(op_types[:4], ', ') || if(len(op_types) > 4, ' and others', ''),
                if(is_serious, ' Replace those with operators that it supports.', '')
            ),
            'A whole profile of the operators would show which were left, and what they cost.'
        )
    ) AS message,
    if(share IS NULL, 'run', 'layers') AS topic,
    if(
        share IS NULL, query,
        'SELECT * FROM time_breakdown WHERE run = ' || _logpipe.literal(run)
    ) AS query,
    0.2 + 0.5 * least(1, greatest(0, coalesce(left_over, 0.5))) AS weight
FROM partial
