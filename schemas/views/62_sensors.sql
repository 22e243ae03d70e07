-- Power, temperatures and clocks.

CREATE OR REPLACE VIEW sensors AS
SELECT run, metric AS kind, name, unit, mean, min, max
FROM _logpipe.measures
WHERE measures.kind = 'sensor';

COMMENT ON VIEW sensors IS 'One row per sensor. Power rails can overlap: never add them.';
COMMENT ON COLUMN sensors.run IS 'The run.';
COMMENT ON COLUMN sensors.kind IS 'power, temperature or clock.';
COMMENT ON COLUMN sensors.name IS 'Which one. The power named board is the whole board''s.';
COMMENT ON COLUMN sensors.unit IS 'W, °C or MHz.';
COMMENT ON COLUMN sensors.mean IS 'The mean of its samples.';
COMMENT ON COLUMN sensors.min IS 'The lowest.';
COMMENT ON COLUMN sensors.max IS 'The highest.';

CREATE OR REPLACE VIEW energy AS FROM _logpipe.energy;

COMMENT ON VIEW energy IS 'One row per benchmark whose time a power log of the same device covers. These are estimates.';
COMMENT ON COLUMN energy.run IS 'The benchmark''s run.';
COMMENT ON COLUMN energy.power_w IS 'The board''s mean power while it ran.';
COMMENT ON COLUMN energy.energy_mj IS 'That power over the throughput, or else times the mean latency: millijoules per inference.';
COMMENT ON COLUMN energy.power_run IS 'The run that measured the power.';
COMMENT ON COLUMN energy.samples IS 'How many power samples it rests on.';
COMMENT ON COLUMN energy.basis IS 'How it was obtained.';
