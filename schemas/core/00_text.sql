-- Numbers and names as messages show them. A test holds these equal to logpipe/text.py.

-- Every call of DuckDB's own `if` becomes this, which older shells can run too.
CREATE MACRO _logpipe.if_else(holds, if_so, if_not) AS CASE WHEN holds THEN if_so ELSE if_not END;

CREATE MACRO _logpipe.figure(x) AS
format(
    CASE WHEN x = 0 OR abs(x) >= 100 THEN '{:,.0f}' WHEN abs(x) >= 10 THEN '{:.1f}'
        WHEN abs(x) >= 1 THEN '{:.2f}' WHEN abs(x) >= 0.01 THEN '{:.3f}' ELSE '{:.4f}' END,
    x::DOUBLE
);

CREATE MACRO _logpipe.ms(x) AS
_logpipe.figure(if(abs(x) >= 10000, x / 1000, x)) || if(abs(x) >= 10000, ' s', ' ms');

CREATE MACRO _logpipe.bytes(x) AS
CASE WHEN abs(x) >= 1 << 30 THEN _logpipe.figure(x / (1 << 30)) || ' GiB'
    WHEN abs(x) >= 1 << 20 THEN _logpipe.figure(x / (1 << 20)) || ' MiB'
    WHEN abs(x) >= 1 << 10 THEN _logpipe.figure(x / (1 << 10)) || ' KiB'
    ELSE format('{:,.0f} B', x::DOUBLE)
END;

CREATE MACRO _logpipe.percent(x) AS format('{:.0f}%', 100 * x::DOUBLE);

-- Text from a log, as an SQL string.
CREATE MACRO _logpipe.literal(x) AS '''' || replace(x, '''', '''''') || '''';
