"""The typical profile of a set of runs. `top`, `matrix` and `compare` all take times from here."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from logpipe.store.database import Database


class Layer(NamedTuple):
    """A layer or element. Each figure is the median over the runs, which resists a stray one."""

    name: str
    """The profile's name, or the model file's where the profile has only a number."""
    nth: int
    """Its place among the layers of this name, from 1."""
    kind: str
    op_type: str | None
    position: int | None
    rank: int
    steady_ms: float | None
    mean_ms: float | None
    share: float | None
    model_layer: str | None
    basis: str | None
    shape: list[int | None] | None
    dtype: str | None
    weight_dtype: str | None
    macs: int | None


Profile = list[Layer]

# Turns a JSON list of lists of run names into rows: run, the list's number, and its length.
MEMBERS = """
    SELECT unnest(names) AS run, number, len(names) AS runs
    FROM (
        SELECT unnest(sets) AS names, generate_subscripts(sets, 1) - 1 AS number
        FROM (SELECT ?::JSON::VARCHAR[][] AS sets)
    )"""
_PROFILES = rf"""
WITH members AS ({MEMBERS}),
layers AS (
    SELECT
        *,
        -- Parallel branches can swap places from run to run, so a place only orders equal names.
        row_number() OVER (PARTITION BY number, run, name ORDER BY position, kind) AS nth
    FROM (
        SELECT
            cost.*, number, runs, node.shape AS node_shape, node.dtype AS node_dtype,
            regexp_full_match(layer, 'node \d+|Delegate/.*') AND model_layer IS NOT NULL AS unnamed,
            if(unnamed, model_layer, layer) AS name
        FROM (FROM _logpipe.layer_cost WHERE run IN (SELECT run FROM members)) AS cost
        JOIN members USING (run)
        LEFT JOIN (
            SELECT run_id, name AS layer, min(shape) AS shape,
                -- ONNX Runtime's names of types, shortened as those of model files are.
                CASE min(dtype) WHEN 'float' THEN 'f32' WHEN 'double' THEN 'f64'
                    ELSE regexp_replace(min(dtype), '(f)loat|(u)int|(i)nt', '\1\2\3')
                END AS dtype
            FROM _logpipe.nodes
            GROUP BY ALL
            HAVING count(*) = 1
        ) AS node USING (run_id, layer)
    )
),
medians AS (
    SELECT
        number, name, nth, min(kind) AS kind,
        min(if(unnamed, model_type, op_type)) AS op_type,
        min(if(unnamed, model_position, position)) AS position,
        median(rank) AS usual_rank,
        -- A layer that only some of the runs have counts in proportion.
        median(steady_ms) * (count(*) / min(runs)) AS steady_ms,
        median(mean_ms) * (count(*) / min(runs)) AS mean_ms,
        median(share) AS share,
        min(model_layer) AS model_layer, min(basis) AS basis,
        mode(coalesce(model_shape, _logpipe.sizes(node_shape))) AS shape,
        min(coalesce(node_dtype, model_dtype)) AS dtype, min(weight_dtype) AS weight_dtype,
        if(min(macs) = max(macs) AND count(macs) = count(*), min(macs), NULL) AS macs,
        min(runs) AS runs
    FROM layers
    GROUP BY number, name, nth
)
SELECT
    number, name, nth, kind, op_type, position,
    row_number() OVER (
        PARTITION BY number
        ORDER BY if(runs > 1, steady_ms, NULL) DESC, usual_rank, position, name, nth
    ) AS rank,
    steady_ms, mean_ms, share, model_layer, basis, shape, dtype, weight_dtype, macs
FROM medians
QUALIFY rank <= ?
ORDER BY number, position, TRY_CAST(regexp_extract(name, ':(\d+)$', 1) AS BIGINT), name, nth"""
ALL = 1 << 62


def load_profiles(
    database: Database, sets: Sequence[Sequence[str]], *, slowest: int = ALL
) -> list[Profile]:
    """Load one profile for each set of run names, with its layers in the order of the graph."""
    profiles: list[Profile] = [[] for _ in sets]
    for number, *layer in database.execute(_PROFILES, [json.dumps(sets), min(slowest, ALL)]):
        profiles[number].append(Layer(*layer))
    return profiles


def gmacs_per_second(macs: int | None, ms: float | None) -> float | None:
    return macs / ms / 1e6 if macs is not None and ms else None
