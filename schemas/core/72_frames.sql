-- Each pass of a latency path, and what made it slower than usual. docs/frames.md gives the method.

CREATE VIEW _logpipe.passes AS
SELECT
    run, run_id, series_id, name, sample_index AS frame, time_ms AS end_ms, value AS latency_ms,
    p50 AS usual_latency_ms, samples AS passes
FROM _logpipe.measures
JOIN _logpipe.sample_rows USING (series_id)
WHERE kind = 'path' AND metric = 'latency';

-- In a model, and in a pipeline that has no element-latency, a call belongs to the pass that it
-- ends in. Where passes overlap, that holds only in a pipeline: for the elements on the sink's
-- thread, and for each element's first call in a frame that found the pipeline empty.
CREATE VIEW _logpipe.causes_by_time AS
WITH parts AS NOT MATERIALIZED (
    SELECT run_id, series_id, name AS cause, position, kind, samples
    FROM _logpipe.series
    WHERE metric = 'time' AND kind IN ('layer', 'delegate', 'shared', 'element')
        AND (kind <> 'element' OR total IS NOT NULL AND note <> 'element-latency')
),
own_passes AS NOT MATERIALIZED (
    SELECT
        run_id, series_id AS path_id, name, frame, end_ms, end_ms - latency_ms AS start_ms, passes,
        latency_ms - usual_latency_ms AS extra_ms,
        coalesce(lag(end_ms) OVER in_order <= start_ms + 1e-3, true) AS starts_alone,
        starts_alone
            AND coalesce(lead(end_ms - latency_ms) OVER in_order >= end_ms - 1e-3, true) AS is_alone
    FROM _logpipe.passes
    WHERE run_id IN (SELECT run_id FROM parts)
    WINDOW in_order AS (PARTITION BY run_id, series_id ORDER BY end_ms, frame)
),
-- An element counts only on the paths that lead through its thread.
calls AS NOT MATERIALIZED (
    SELECT
        parts.run_id, path.series_id AS path_id, cause, parts.position, sample_index, time_ms, value,
        parts.samples, parts.kind = 'element' AS is_element, stage.thread = sink.thread AS is_last,
        -- GstShark stamps the records of one push a little apart.
        time_ms - if(parts.kind = 'element', least(value / 2, 0.5), 1e-6) AS inside_ms
    FROM parts
    JOIN _logpipe.series AS path
        ON path.run_id = parts.run_id AND path.kind = 'path' AND path.metric = 'latency'
    LEFT JOIN _logpipe.stages AS stage ON stage.run_id = parts.run_id AND stage.name = cause
    LEFT JOIN _logpipe.stages AS sink
        ON sink.run_id = parts.run_id AND sink.name = split_part(path.name, ' -> ', 2)
        AND sink.thread <> sink.name  -- or else it has no link
    JOIN _logpipe.sample_rows AS sample ON sample.series_id = parts.series_id
    WHERE sink.name IS NULL OR list_contains(sink.upstream_threads, stage.thread)
),
matched AS (
    SELECT calls.run_id, calls.path_id, frame, cause, position, value, sample_index, is_alone, extra_ms
    FROM calls
    ASOF JOIN own_passes AS pass
        ON pass.run_id = calls.run_id AND pass.path_id = calls.path_id AND inside_ms <= end_ms
    WHERE (is_alone OR is_element AND (starts_alone OR is_last))
        AND (inside_ms >= start_ms OR time_ms = end_ms)
        AND NOT (time_ms = end_ms AND samples = passes AND sample_index = frame)
    UNION ALL
    -- The cells of a table's row share its time or have none, so they go by their row instead.
    SELECT run_id, path_id, frame, cause, position, value, sample_index, true, extra_ms
    FROM calls
    JOIN own_passes USING (run_id, path_id)
    WHERE time_ms IS NOT DISTINCT FROM end_ms AND samples = passes AND sample_index = frame
),
summed AS (
    SELECT
        run_id, path_id, frame, cause, position,
        if(is_alone, sum(value), arg_min(value, sample_index)) AS cause_ms,
        -- The rest of an overlapping frame's delay is waiting, which these logs do not time.
        if(is_alone, 0, abs(extra_ms) / 2) AS least_extra_ms
    FROM matched
    GROUP BY run_id, path_id, frame, cause, position, is_alone, extra_ms
),
compared AS (
    SELECT *, median(cause_ms) OVER (PARTITION BY run_id, path_id, cause, position) AS usual_ms
    FROM summed
)
SELECT
    run_id, path_id AS series_id, frame,
    arg_max({'name': cause, 'ms': cause_ms, 'usual_ms': usual_ms}, (cause_ms - usual_ms, cause)) AS cause
FROM compared
WHERE cause_ms - usual_ms > least_extra_ms
GROUP BY run_id, path_id, frame;

-- The latency tracer stamps each push once, so one element's time starts on the very nanosecond
-- at which the time of the element before it ends. That leads from the sink back to the source.
CREATE VIEW _logpipe.frames AS
WITH hops AS NOT MATERIALIZED (
    SELECT
        run_id, kind, name, p50 AS usual_ms, value AS ms,
        TRY_CAST(round(time_ms * 1e6) AS BIGINT) AS left_ns,
        left_ns - TRY_CAST(round(value * 1e6) AS BIGINT) AS entered_ns
    FROM _logpipe.series
    JOIN _logpipe.sample_rows USING (series_id)
    WHERE (metric = 'element_latency' OR metric = 'time' AND note = 'element-latency') AND value > 0
),
traced AS (
    SELECT
        *,
        (
            WITH RECURSIVE route AS (
                SELECT
                    TRY_CAST(round(pass.end_ms * 1e6) AS BIGINT) AS at_ns, NULL::VARCHAR AS kind,
                    NULL::VARCHAR AS name, NULL::DOUBLE AS ms, NULL::DOUBLE AS usual_ms
                UNION ALL
                SELECT entered_ns, hops.kind, hops.name, hops.ms, hops.usual_ms
                FROM route
                JOIN hops ON hops.run_id = pass.run_id AND left_ns = at_ns
            )
            SELECT arg_max(route, (ms - usual_ms, name)) FROM route WHERE ms > usual_ms
        ) AS hop
    FROM _logpipe.passes AS pass
),
previous AS (
    SELECT series_id, sample_index + 1 AS frame, time_ms AS previous_end_ms, value AS previous_ms
    FROM _logpipe.sample_rows
),
judged AS (
    SELECT
        traced.*,
        -- Beside proctime, an element's element-latency is stored under the name of its pad.
        if(hop.kind = 'pad', regexp_replace(hop.name, '\.[^.]*$', ''), hop.name) AS element,
        CASE
            WHEN hop IS NULL THEN by_time.cause
            -- A tee's later outputs only wait for its other branches.
            WHEN role = 'tee' AND hop.kind = 'pad' THEN NULL
            -- A frame was behind another if that was still on its way, or if it waited longer
            -- than frames are apart. Otherwise the queue's thread was merely slow to wake.
            WHEN role <> 'queue' OR hop.at_ns / 1e6 < previous_end_ms
                OR hop.ms > (end_ms - latency_ms) - (previous_end_ms - previous_ms)
                THEN {'name': element, 'ms': hop.ms, 'usual_ms': hop.usual_ms}
        END AS found
    FROM traced
    LEFT JOIN previous USING (series_id, frame)
    LEFT JOIN _logpipe.causes_by_time AS by_time USING (run_id, series_id, frame)
    LEFT JOIN _logpipe.nodes AS node ON node.run_id = traced.run_id AND node.role IS NOT NULL
        AND node.name = if(hop.kind = 'pad', regexp_replace(hop.name, '\.[^.]*$', ''), hop.name)
)
SELECT
    run, run_id, series_id, name, frame, end_ms, latency_ms, usual_latency_ms,
    found.name AS cause, found.ms AS cause_ms, found.usual_ms AS cause_usual_ms
FROM judged;
