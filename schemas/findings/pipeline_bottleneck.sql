-- A thread that cannot keep up: what that costs, what would fix it, and what would limit it next.
WITH pairs AS (
    SELECT
        own, other,
        list_contains(other.upstream_threads, own.thread) AS is_after,
        -- A slow thread holds back each branch that no dropping queue separates from it.
        own.behind AND NOT is_after AND list_has_all(other.upstream_threads, own.drops_upstream)
            AND list_has_any(own.upstream_threads, other.upstream_threads) AS is_coupled,
        len(other.drops_upstream) = len(own.drops_upstream) AS never_drops,
        -- How busy the other thread would be if this one kept up.
        other.load * coalesce(other.slowest.wanted_rate / other.slowest.rate, 1) AS demand
    FROM _logpipe.threads AS own
    JOIN _logpipe.threads AS other USING (run, run_id)
    WHERE own.is_bottleneck
),
bottlenecks AS (
    SELECT
        own.run AS run, any_value(own) AS own,
        string_agg(other.sink.name, ' and ' ORDER BY other.sink.name) FILTER (is_after) AS sinks,
        bool_or(other.sink IS NOT NULL AND NOT is_after) AS has_other_branches,
        bool_or(other.is_bottleneck AND is_coupled AND never_drops
            AND other.slowest.rate / other.slowest.wanted_rate
                < own.slowest.rate / own.slowest.wanted_rate) AS another_holds_back,
        string_agg(
            format('{} to {}', other.sink.name, _logpipe.figure(other.sink.rate)), ' and '
            ORDER BY other.sink.name
        ) FILTER (
            is_coupled AND NOT other.is_bottleneck AND other.sink.rate < 0.95 * other.sink.wanted_rate
        ) AS slowed,
        arg_max({'name': other.slowest.name, 'demand': demand}, demand) FILTER (
            other.thread <> own.thread AND other.slowest IS NOT NULL AND (
                is_after OR list_contains(own.upstream_threads, other.thread)
                OR is_coupled AND never_drops
            )
        ) AS next,
        arg_max({'name': other.thread, 'fill': other.fill}, other.fill)
            FILTER (other.backed_up) AS fullest
    FROM pairs
    GROUP BY own.run, own.thread
),
described AS (
    SELECT
        *,
        own.slowest AS element,
        own.slowest.load >= 0.8 * own.load AS alone,
        -- The time that a buffer may take at the wanted rate, less that of the rest of the thread.
        1000 / own.slowest.wanted_rate - 1000 * (own.load - own.slowest.load) / own.slowest.rate
            AS budget_ms
    FROM bottlenecks
)
SELECT
    run,
    -- What runs in real time or faster has a limit too, but no fault.
    if(own.behind OR own.dropping OR element.wanted_rate IS NULL, 'warning', 'info') AS severity,
    'pipeline_bottleneck' AS code,
    element.name AS subject,
    format(
        '{} limits {}: it takes {} a buffer and is busy {} of the time{}, so {} buffers pass a second.{}{} {}{}',
        element.name,
        CASE WHEN NOT coalesce(has_other_branches, false) THEN 'the pipeline'
            ELSE coalesce('the branch to ' || nullif(sinks, element.name), 'its branch')
        END,
        _logpipe.ms(element.mean_ms),
        _logpipe.percent(coalesce(element.busy, element.load)),
        if(alone, '', ', on a thread that other elements fill'),
        _logpipe.figure(element.rate) || if(own.behind, ' of ' || _logpipe.figure(element.wanted_rate), ''),
        CASE
            WHEN own.wait_ms >= 1 THEN format(' They wait {} in {}.', _logpipe.ms(own.wait_ms), own.thread)
            WHEN own.head_role = 'queue' AND own.fill >= 0.5 THEN
                format(' The queue {} before it is {} full.', own.thread, _logpipe.percent(own.fill))
            WHEN own.head_role = 'element' AND fullest.fill IS NOT NULL THEN
                format(' The queue {} is {} full.', fullest.name, _logpipe.percent(fullest.fill))
            ELSE ''
        END,
        if(slowed IS NULL OR another_holds_back, '',
            format(' It also holds back the {}, which slows {} a second.',
                if(len(own.drops_upstream) = 0, 'source', 'tee'), slowed)),
        CASE
            WHEN own.behind AND budget_ms > 0 THEN format(
                'To keep {} a second it must take under {}; or {}.',
                _logpipe.figure(element.wanted_rate), _logpipe.ms(budget_ms),
                if(alone, 'send it fewer buffers', 'give it a thread of its own with queues')
            )
            WHEN alone THEN 'Make it faster, or send it fewer buffers.'
            ELSE 'Put queues between these elements to give each a thread.'
        END,
        CASE
            WHEN own.behind AND next.demand >= 1 OR NOT own.behind AND next.demand >= 0.1 THEN format(
                ' The next limit is {}, at {} a second.', next.name,
                _logpipe.figure(coalesce(element.wanted_rate, element.rate) / next.demand)
            )
            WHEN own.behind THEN ' No other element would limit it at that rate.'
            WHEN own.head_role = 'queue' AND element.wanted_rate IS NULL THEN
                ' The stats tracer would show how many frames that costs.'
            ELSE ''
        END
    ) AS message,
    'pipeline' AS topic,
    'SELECT kind, name, metric, unit, mean, max FROM measures WHERE run = ' || _logpipe.literal(run)
        || ' AND kind IN (''element'', ''queue'', ''sink'')'
        || ' AND metric IN (''time'', ''utilization'', ''throughput'') ORDER BY metric, kind, mean DESC'
        AS query,
    0.8 + 0.2 * if(own.behind, 1 - element.rate / element.wanted_rate, 0) AS weight
FROM described
