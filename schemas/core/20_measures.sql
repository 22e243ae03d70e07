-- Everything that was read. The other views select from these.

CREATE VIEW _logpipe.measures AS
SELECT
    run, kind, name, metric, phase, unit, n, total, mean, min, max, p50, p90, p99,
    per_pass, op_type, position, instance, subgraph, note, samples, series_id, run_id, status, track
FROM _logpipe.series
JOIN _logpipe.runs USING (run_id);

-- Once the views are defined, store/sample_files.py adds the samples that lie in Parquet files.
CREATE MACRO _logpipe.stored_samples(hive) AS TABLE FROM _logpipe.samples;

-- The samples, wherever they are kept. `sample_index` counts from 0 within a series.
CREATE VIEW _logpipe.sample_rows AS
SELECT series_id, sample_index, time_ms, value FROM _logpipe.stored_samples(false);

-- The series that findings may rest on. A failed run's times are those of unfinished work.
CREATE VIEW _logpipe.usable_series AS
FROM _logpipe.measures WHERE status <> 'failed';

-- Runs that lost records in the middle. A gap in them is no stall, and a share is of what is left.
CREATE VIEW _logpipe.runs_with_gaps AS
SELECT run_id
FROM _logpipe.problems
WHERE code IN ('bad_lines', 'lost_at_source', 'mixed_runs') AND run_id IS NOT NULL;
