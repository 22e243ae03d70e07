-- A path's slowest frame, where one element held it far longer than usual.
WITH thresholds AS (
    SELECT 3 AS least_times_usual, 50 AS least_extra_ms, 5 AS start_up_frames, 20 AS fewest_frames
),
slow AS NOT MATERIALIZED (
    SELECT
        run, run_id, name, samples, p50 AS usual_ms,
        sample_index AS frame, time_ms AS end_ms, value AS latency_ms
    FROM _logpipe.usable_series
    JOIN _logpipe.sample_rows USING (series_id)
    CROSS JOIN thresholds
    WHERE kind = 'path' AND metric = 'latency' AND samples >= fewest_frames
        AND max >= greatest(least_times_usual * p50, p50 + least_extra_ms)
        AND value >= 2.5 * p50 AND sample_index >= start_up_frames
),
-- Slow frames in a row are one episode: the first was held, and the rest queued behind it.
episodes AS (
    SELECT
        run, run_id, name, samples, usual_ms, count(*) - 1 AS queued,
        arg_max({'frame': frame, 'end_ms': end_ms, 'ms': latency_ms}, latency_ms) AS worst
    FROM (SELECT *, frame - row_number() OVER (PARTITION BY run, name ORDER BY frame) AS episode FROM slow)
    CROSS JOIN thresholds
    GROUP BY run, run_id, name, samples, usual_ms, episode, least_times_usual, least_extra_ms
    HAVING max(latency_ms) >= greatest(least_times_usual * usual_ms, usual_ms + least_extra_ms)
    QUALIFY row_number() OVER (PARTITION BY run, name ORDER BY max(latency_ms) DESC, episode) <= 100
),
explained AS (
    SELECT
        episodes.*, call.name AS cause, call.duration_ms AS cause_ms, call.usual_ms AS cause_usual_ms,
        count(*) OVER (PARTITION BY run, episodes.name, call.name) AS times
    FROM episodes
    JOIN _logpipe.long_calls AS call USING (run_id)
    LEFT JOIN _logpipe.stages AS stage ON stage.run_id = call.run_id AND stage.name = call.name
    LEFT JOIN _logpipe.stages AS sink
        ON sink.run_id = call.run_id AND sink.name = split_part(episodes.name, ' -> ', 2)
        AND sink.thread <> sink.name  -- or else it has no link
    WHERE call.kind = 'element'
        AND call.end_ms - 0.5 <= worst.end_ms AND call.end_ms - call.duration_ms + 0.5 >= worst.end_ms - worst.ms
        AND call.duration_ms - call.usual_ms >= (worst.ms - episodes.usual_ms) / 2
        AND (sink.name IS NULL OR list_contains(sink.upstream_threads, stage.thread))
    QUALIFY row_number() OVER (PARTITION BY run, call.name ORDER BY worst.ms DESC, episodes.name) = 1
)
SELECT
    run,
    -- A hold as long as ten frames is a pipeline_stall, which is the warning then.
    if(cause_ms >= 250 AND cause_ms >= 10 * duration_ms / samples, 'info', 'warning') AS severity,
    'slow_frame' AS code, cause AS subject,
    format(
        'Frame {} of {} took {}, against a usual {}. It spent {} in {}, which usually takes {}{}.{} See logpipe frames.',
        worst.frame, name, _logpipe.ms(worst.ms), _logpipe.ms(usual_ms), _logpipe.ms(cause_ms), cause,
        _logpipe.ms(cause_usual_ms),
        if(queued > 0, format(', and {} more queued behind it', queued), ''),
        if(times > 1, format(' {} held up a frame like this {}{} times.', cause, if(times = 100, 'at least ', ''), times), '')
    ) AS message,
    'latency' AS topic,
    'SELECT name, frame, latency_ms, cause, cause_ms FROM frames WHERE run = ' || _logpipe.literal(run)
        || ' ORDER BY latency_ms DESC LIMIT 10' AS query,
    0.4 + 0.3 * (1 - usual_ms / worst.ms) AS weight
FROM explained
JOIN _logpipe.runs USING (run, run_id)
