-- Diagnoses: the rows of every rule in schemas/findings/.

CREATE OR REPLACE VIEW findings AS
SELECT run, severity, code, subject, message, topic, query, round(weight::DOUBLE, 6) AS weight
FROM ({rules});

COMMENT ON VIEW findings IS 'One row per diagnosis.';
COMMENT ON COLUMN findings.run IS 'The run.';
COMMENT ON COLUMN findings.severity IS 'warning or info.';
COMMENT ON COLUMN findings.code IS 'A stable name for the rule.';
COMMENT ON COLUMN findings.subject IS 'The layer, element or other thing that it is about.';
COMMENT ON COLUMN findings.message IS 'What was found, with its numbers and a next step.';
COMMENT ON COLUMN findings.topic IS 'Which plots show it: layers, pipeline, timeline, cpu, latency, memory, arena, gna, sensors, sweep, fleet or run.';
COMMENT ON COLUMN findings.query IS 'The SQL behind it.';
COMMENT ON COLUMN findings.weight IS 'How much it matters among those of its severity, 0 to 1.';
