-- The order of builds. docs/builds.md states the rules.

CREATE VIEW _logpipe.build_facts AS
WITH seen AS (
    SELECT
        labels['build'] AS build,
        count(*) AS runs,
        count(DISTINCT labels['device']) AS devices,
        min(recorded_at) AS recorded_at,
        min(ingested_at) AS ingested_at,
        min(modified_at) AS modified_at
    FROM _logpipe.runs
    JOIN _logpipe.recordings USING (recording_id)
    WHERE labels['build'] IS NOT NULL
    GROUP BY ALL
),
named AS (
    SELECT
        *,
        -- A hash of digits alone looks like a number, unless there are hashes of its length.
        regexp_full_match(build, '(?i)[0-9a-f]{7,}')
            AND bool_or(regexp_full_match(build, '(?i)[0-9a-f]*[a-f][0-9a-f]*'))
                OVER (PARTITION BY length(build)) AS is_hash,
        -- Words, then numbers, then perhaps a pre-release and a hash: nightly-12, v1.2.0-rc1+g3f2a9c1.
        regexp_full_match(
            build,
            '(?i)(\D*[-_ ./#]|[a-z]*)v?\d+([-_.:T]\d+)*([-_.]?(alpha|beta|dev|pre|rc)[-_.]?\d*|[a-z])?'
                || '([-_]\d+)?([-_]g?[0-9a-f]{7,})?(-dirty|\+.*)?'
        ) AND NOT regexp_full_match(build, '(?i)\D*[-_ ./#]\d+[a-f][0-9a-f]{5,}|\D*[-_ ./#]\d{6,}[a-f]')
            AS is_version
    FROM seen
)
SELECT
    * EXCLUDE (is_hash, is_version),
    is_version AND NOT is_hash AS numbered,
    -- Names sort against each other only within a family, such as all nightly-N.
    if(numbered, regexp_extract(build, '(?i)^(\D*?)v?\d', 1), '=' || build) AS family,
    coalesce(recorded_at, ingested_at) AS moment,
    -- Padding each number to 20 digits puts 9 before 10, and ! before # puts 1.0-rc1 before 1.0.
    regexp_replace(
        regexp_replace(
            regexp_replace(
                regexp_replace(lower(build), '^(\D*?)v(\d)', '\1\2'),
                '(\d)[-_.]?(alpha|beta|dev|pre|rc)', '\1!\2'
            ),
            '(\d+)', repeat('0', 20) || '\1', 'g'
        ),
        '0*(\d{20})', '\1', 'g'
    ) || '#' AS natural_key
FROM named;

-- Each build's place in the user's list. A hash may be abbreviated on either side.
CREATE VIEW _logpipe.listed_builds AS
WITH matches AS (
    SELECT build, place, name, lower(build) AS one, lower(name) AS other
    FROM (SELECT DISTINCT labels['build'] AS build FROM _logpipe.runs)
    JOIN _logpipe.build_order ON lower(build[:4]) = lower(name[:4])
    WHERE build = name OR (
        (starts_with(one, other) OR starts_with(other, one))
        AND regexp_full_match(one || other, '[0-9a-f]*[a-f][0-9a-f]*')
        AND (least(length(one), length(other)) >= 7 OR NOT regexp_full_match(least(one, other), '\d+'))
    )
)
SELECT build, coalesce(min(place) FILTER (build = name), min(place)) AS place
FROM matches
GROUP BY build
HAVING bool_or(build = name) OR count(*) = 1;

CREATE VIEW _logpipe.builds AS
WITH ranked AS (
    SELECT
        *,
        row_number() OVER (ORDER BY moment, modified_at, natural_key, build) AS slot,
        row_number() OVER (PARTITION BY family ORDER BY moment, modified_at, natural_key, build)
            AS by_time,
        row_number() OVER (PARTITION BY family ORDER BY natural_key, build) AS by_name,
        count(*) OVER (PARTITION BY family) AS family_size,
        min(family) OVER (PARTITION BY moment) <> max(family) OVER (PARTITION BY moment)
            OR recorded_at IS NULL AND min(family) OVER (PARTITION BY ingested_at)
                <> max(family) OVER (PARTITION BY ingested_at) AS tied
    FROM _logpipe.build_facts
),
placed AS (
    -- A family keeps the slots that time gives it, and fills them in the order of its names.
    SELECT own.* REPLACE (held.slot AS slot), place
    FROM ranked AS own
    JOIN ranked AS held ON held.family = own.family AND held.by_time = own.by_name
    LEFT JOIN _logpipe.listed_builds ON listed_builds.build = own.build
),
anchored AS (
    -- A build that the list lacks follows the newest listed build that came before it.
    SELECT
        *,
        coalesce(place, max(place) OVER (ORDER BY slot), 0) AS anchor,
        count(place) OVER () > 0 AS has_list
    FROM placed
)
SELECT
    build,
    row_number() OVER (ORDER BY anchor, place IS NULL, slot) AS position,
    CASE
        WHEN place IS NOT NULL THEN 'order'
        WHEN family_size > 1 THEN 'name'
        WHEN tied OR has_list THEN 'guess'
        WHEN numbered AND count(*) OVER () = 1 THEN 'name'
        WHEN recorded_at IS NOT NULL THEN 'recorded'
        ELSE 'arrival'
    END AS basis,
    runs, devices, recorded_at
FROM anchored;
