-- What is stored, and what was wrong with it.

CREATE OR REPLACE VIEW runs AS
SELECT
    run, source, path, part, status,
    labels['device'] AS device,
    labels['build'] AS build,
    labels['model'] AS model,
    delegation, labels, duration_ms, recorded_at, ingested_at
FROM _logpipe.runs
JOIN _logpipe.recordings USING (recording_id);

COMMENT ON VIEW runs IS 'One row per run: one execution of one configuration.';
COMMENT ON COLUMN runs.run IS 'The run''s name. It never changes, and joins every view.';
COMMENT ON COLUMN runs.source IS 'The format it was read from, such as tflite or gstshark-ctf.';
COMMENT ON COLUMN runs.path IS 'Its recording, from the folder that was ingested.';
COMMENT ON COLUMN runs.part IS 'Its place among the runs of that recording, from 1.';
COMMENT ON COLUMN runs.status IS 'ok, partial (cut or killed) or failed (the producer says so).';
COMMENT ON COLUMN runs.device IS 'The label device.';
COMMENT ON COLUMN runs.build IS 'The label build.';
COMMENT ON COLUMN runs.model IS 'The label model.';
COMMENT ON COLUMN runs.delegation IS 'What became of the delegate: full, partial, none or failed. NULL if none was asked for or the log does not say.';
COMMENT ON COLUMN runs.labels IS 'All its labels, as a map: labels[''threads''].';
COMMENT ON COLUMN runs.duration_ms IS 'From the first event to the last.';
COMMENT ON COLUMN runs.recorded_at IS 'When it was recorded, if the log says.';
COMMENT ON COLUMN runs.ingested_at IS 'When it was first stored, in UTC.';

CREATE OR REPLACE VIEW builds AS FROM _logpipe.builds;

COMMENT ON VIEW builds IS 'One row per value of the label build, to put builds in order.';
COMMENT ON COLUMN builds.build IS 'The label build.';
COMMENT ON COLUMN builds.position IS 'From 1, oldest first.';
COMMENT ON COLUMN builds.basis IS 'What placed it: order (builds --order), name (a number or version), recorded (the time in its logs), arrival (when it was ingested) or guess.';
COMMENT ON COLUMN builds.runs IS 'How many runs it has.';
COMMENT ON COLUMN builds.devices IS 'How many devices ran it.';
COMMENT ON COLUMN builds.recorded_at IS 'When its first run was recorded, if a log says.';

CREATE OR REPLACE VIEW problems AS
SELECT run, path, line, severity, code, count, message
FROM _logpipe.problems
LEFT JOIN _logpipe.runs USING (run_id)
UNION ALL BY NAME
FROM _logpipe.model_problems;

COMMENT ON VIEW problems IS 'One row per kind of problem in a file, skipped files included.';
COMMENT ON COLUMN problems.run IS 'The run it affects. NULL if it concerns the whole file.';
COMMENT ON COLUMN problems.path IS 'The file, from the folder that was ingested.';
COMMENT ON COLUMN problems.line IS 'The first line with this problem.';
COMMENT ON COLUMN problems.severity IS 'info, warning or error.';
COMMENT ON COLUMN problems.code IS 'A stable name for the kind of problem.';
COMMENT ON COLUMN problems.count IS 'How often it was met.';
COMMENT ON COLUMN problems.message IS 'What happened, in words.';
