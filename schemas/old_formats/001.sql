-- Shows a format 1 file, attached as {stored}, as the current tables. Columns that were only added
-- need no line here.
CREATE OR REPLACE VIEW _logpipe.samples AS
SELECT *, row_number() OVER (PARTITION BY series_id ORDER BY rowid) - 1 AS sample_index
FROM {stored}._logpipe.samples;
