-- Much of an inference goes to copying tensors, or to changing their layout or their type.
WITH thresholds AS (SELECT 0.25 AS least_share, 0.1 AS least_ms),
moved AS (
    SELECT
        run, sum(steady_ms) AS ms, sum(share) AS moved_share,
        arg_max(part, steady_ms) AS main_part, arg_max(op_types, steady_ms) AS main_types
    FROM _logpipe.time_breakdown
    WHERE part IN ('copy', 'layout', 'conversion') AND is_whole
    GROUP BY run
)
SELECT
    run, 'warning' AS severity, 'data_movement' AS code, main_part AS subject,
    format(
        '{} of an inference, {}, goes to moving data and computes nothing. Most of it is {} ({}). {}',
        _logpipe.percent(moved_share), _logpipe.ms(ms),
        CASE main_part WHEN 'copy' THEN 'copying' WHEN 'layout' THEN 'changes of layout'
            ELSE 'changes of type'
        END,
        array_to_string(main_types[:3], ', '),
        CASE main_part
            WHEN 'copy' THEN 'Copies arise where the graph changes device, so replace the '
                || 'operators that fall back.'
            WHEN 'layout' THEN 'Look at the layers beside those rows: each needs another layout '
                || 'than its neighbour.'
            ELSE 'Look at the layers beside those rows: each runs in another precision than its '
                || 'neighbour.'
        END
    ) AS message,
    'layers' AS topic,
    'SELECT * FROM time_breakdown WHERE run = ' || _logpipe.literal(run)
        || ' ORDER BY steady_ms DESC' AS query,
    least(1, moved_share) AS weight
FROM moved, thresholds
WHERE moved_share >= least_share AND ms >= least_ms
