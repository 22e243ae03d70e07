-- What the rules in the next files share. Each rule is a private view with the columns of
-- `findings`, and docs/findings.md states its thresholds.
--
-- Rules read the private schema only: once the file is attached under another name, a private view
-- cannot find a public one. Scalar macros are safe there, and table macros are not.
-- No lambdas or list comprehensions: old storage keeps them in a form that DuckDB is retiring.
-- A CTE that is read twice is NOT MATERIALIZED, or a filter on `run` would not reach it.

-- The times of a failed run are those of work that gave up.
CREATE OR REPLACE VIEW _logpipe.judged AS
SELECT series.*, run, status
FROM _logpipe.series
JOIN _logpipe.runs USING (run_id)
WHERE status <> 'failed';

-- Runs that lost rows in the middle: a gap is no stall there, and a share is of what is left.
CREATE OR REPLACE VIEW _logpipe.holed_runs AS
SELECT run_id
FROM _logpipe.problems
WHERE code IN ('bad_lines', 'lost_at_source', 'mixed_runs') AND run_id IS NOT NULL;

CREATE OR REPLACE MACRO _logpipe.figure(x) AS
format(
    CASE WHEN x >= 99.95 THEN '{:,.0f}' WHEN x >= 9.995 THEN '{:.1f}'
        WHEN x >= 0.9995 THEN '{:.2f}' ELSE '{:.3f}' END,
    x::DOUBLE
);

CREATE OR REPLACE MACRO _logpipe.ms(x) AS
CASE WHEN x >= 10000 THEN format('{:,.1f} s', x / 1000) ELSE _logpipe.figure(x) || ' ms' END;

CREATE OR REPLACE MACRO _logpipe.bytes(x) AS
CASE WHEN x >= 1048576 THEN format('{:,.1f} MiB', x / 1048576)
    WHEN x >= 1024 THEN format('{:,.1f} KiB', x / 1024)
    ELSE format('{:,.0f} B', x::DOUBLE)
END;

CREATE OR REPLACE MACRO _logpipe.percent(x) AS format('{:.0f}%', 100 * x::DOUBLE);

-- Text from a log, as an SQL string.
CREATE OR REPLACE MACRO _logpipe.literal(x) AS '''' || replace(x, '''', '''''') || '''';
