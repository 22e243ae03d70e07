-- A pipeline's graph, and what limits each of its threads. docs/pipelines.md gives the method.

CREATE VIEW _logpipe.link_rates AS
SELECT run, run_id, upstream, downstream, buffers, basis, per_second
FROM _logpipe.links
JOIN _logpipe.runs USING (run_id);

CREATE VIEW _logpipe.drops AS
SELECT
    run, run_id, name AS element, buffers_in, dropped, dropped / buffers_in AS share,
    status, thread, rate, wanted_rate
FROM _logpipe.stages
JOIN _logpipe.runs USING (run_id)
WHERE dropped > 0;

-- One row per streaming thread. Where the log shows no graph, each element stands for a thread.
CREATE VIEW _logpipe.threads AS
WITH facts AS (
    SELECT run_id, stages.* EXCLUDE (run_id), role
    FROM _logpipe.stages
    JOIN _logpipe.nodes USING (run_id, name)
    UNION ALL BY NAME
    SELECT
        run_id, name,
        if(kind = 'queue', 'queue', NULL) AS series_role,
        if(metric = 'time', {'n': n, 'mean_ms': mean, 'max_ms': max}, NULL) AS time,
        if(metric = 'utilization', mean, NULL) AS used
    FROM _logpipe.series
    WHERE kind IN ('element', 'queue') AND metric IN ('time', 'utilization')
),
merged AS (
    SELECT run, run_id, duration_ms, name, any_value(COLUMNS(facts.* EXCLUDE (run_id, name)))
    FROM facts
    JOIN _logpipe.runs USING (run_id)
    WHERE status <> 'failed'
    GROUP BY run, run_id, duration_ms, name
),
elements AS (
    SELECT
        * REPLACE (
            coalesce(role, series_role, 'element') AS role,
            coalesce(thread, name) AS thread,
            -- What is busier than it could be holds several buffers at once, as a queue does.
            CASE WHEN thread IS NULL AND time.n * time.mean_ms > 1.2 * duration_ms THEN NULL
                WHEN thread IS NULL AND series_role IS NULL THEN used
                WHEN load <= 1.2 THEN least(1, load)
            END AS load
        ),
        name = coalesce(thread, name) AS is_head
    FROM merged
),
grouped AS (
    SELECT
        run, run_id, thread,
        any_value(role) FILTER (is_head) AS head_role,
        any_value(feeder) FILTER (is_head) AS feeder,
        coalesce(any_value(upstream_threads) FILTER (is_head), [thread]) AS upstream_threads,
        any_value(wait_ms) FILTER (is_head) AS wait_ms,
        any_value(held_ms) FILTER (is_head) AS blocks_ms,
        any_value(time.mean_ms) FILTER (is_head AND role = 'queue') AS queue_ms,
        any_value(used) FILTER (is_head AND role = 'queue') AS fill,
        any_value(rate) FILTER (is_head) AS head_rate,
        any_value(wanted_rate) FILTER (is_head) AS head_wanted_rate,
        coalesce(bool_or(coalesce(backlog, used) >= 0.5) FILTER (role = 'queue'), false) AS backed_up,
        coalesce(bool_or(dropped >= 0.05 * buffers_in) FILTER (role = 'queue'), false) AS dropping,
        coalesce(bool_or(dropped > 0), false) AS loses,
        count(time) FILTER (role <> 'sink') AS timed,
        coalesce(sum(load), 0) AS load,
        arg_max({
            'name': name, 'role': role, 'n': time.n, 'mean_ms': time.mean_ms,
            'max_ms': time.max_ms, 'busy': used, 'load': load, 'wanted_rate': wanted_rate,
            'rate': coalesce(rate, 1000 * load / time.mean_ms)
        }, (load, name)) FILTER (load > 0) AS slowest,
        arg_max({
            'name': name, 'rate': rate, 'wanted_rate': wanted_rate, 'held_ms': held_ms, 'paced': paced
        }, (coalesce(held_ms, 0), name)) FILTER (role = 'sink') AS sink
    FROM elements
    GROUP BY run, run_id, thread
),
compared AS (
    SELECT
        *,
        coalesce(slowest.rate < 0.97 * slowest.wanted_rate, false) AS behind,
        coalesce(slowest.rate > 1.03 * slowest.wanted_rate, false) AS ahead,
        -- A full queue that drops nothing makes the thread that feeds it wait.
        coalesce(
            list_contains(list(feeder) FILTER (backed_up AND NOT dropping) OVER of_run, thread), false
        ) AS blocked,
        coalesce(
            list_intersect(list(thread) FILTER (dropping) OVER of_run, upstream_threads), []
        ) AS drops_upstream,
        bool_or(backed_up) OVER of_run AS any_backed_up,
        max(slowest.busy) OVER of_run AS most_busy,
        max(queue_ms) OVER of_run AS longest_queue_ms
    FROM grouped
    WINDOW of_run AS (PARTITION BY run, run_id)
)
SELECT
    *,
    -- Being busy is not enough: buffers must wait for the thread, or be lost.
    coalesce(slowest.n >= 10 AND CASE
        WHEN head_role = 'queue' AND NOT (backed_up OR dropping) THEN
            load >= 0.97 AND coalesce(wait_ms, queue_ms) >= 2 AND (behind OR slowest.wanted_rate IS NULL)
        WHEN blocked THEN load >= 0.97 AND behind
        WHEN head_role IN ('queue', 'source') AND (behind OR dropping) THEN load >= 0.8
        WHEN head_role = 'queue' THEN load >= if(slowest.wanted_rate IS NULL, 0.9, 0.97)
        WHEN slowest.wanted_rate IS NOT NULL THEN load >= 0.9 AND (behind OR ahead)
        WHEN head_role = 'source' THEN load >= 0.97
        -- The graph is unknown here, so any queue may be the one in front of it.
        WHEN slowest.busy < 0.9 * most_busy THEN false
        ELSE load >= 0.9 AND (any_backed_up OR longest_queue_ms >= 3 * slowest.mean_ms)
            OR load >= 0.98 AND coalesce(longest_queue_ms >= 2, true)
    END, false) AS is_bottleneck
FROM compared;

-- Times far above their usual, which a stall or a slow frame is traced to.
CREATE VIEW _logpipe.long_calls AS
SELECT run_id, kind, name, note, time_ms AS end_ms, value AS duration_ms, p50 AS usual_ms
FROM _logpipe.series
JOIN _logpipe.sample_rows USING (series_id)
WHERE metric = 'time' AND max - p50 >= 25 AND value - p50 >= 25 AND total IS NOT NULL
    AND (kind = 'element' OR kind = 'queue' AND note <> 'proctime');
