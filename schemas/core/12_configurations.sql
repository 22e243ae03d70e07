-- Which runs are comparable: those with one source and the same identity labels.

-- identity    says what ran, so runs that differ in it are never repeats
-- axis        what runs of one configuration are compared along
-- repeat      only numbers the repeats
-- annotation  describes a build, such as its commit
CREATE VIEW _logpipe.label_roles AS
WITH known AS (
    SELECT unnest(['device', 'build']) AS key, 'axis' AS role
    UNION ALL SELECT 'repeat', 'repeat'
    UNION ALL SELECT unnest(['commit', 'sha', 'git_sha', 'revision', 'date']), 'annotation'
    UNION ALL SELECT
        unnest([
            'model', 'delegate', 'provider', 'runtime', 'threads', 'xnnpack', 'profiled', 'api',
            'requests', 'precision', 'shape', 'signature', 'batch', 'test'
        ]),
        'identity'
),
pairs AS (
    SELECT
        source, labels['device'] AS device, labels['model'] AS model, labels['build'] AS build,
        log_labels, unnest(map_keys(labels)) AS key, unnest(map_values(labels)) AS value
    FROM _logpipe.runs
),
histories AS (
    SELECT
        key,
        bool_or(log_labels[key] IS NOT NULL) AS from_log,
        count(DISTINCT build) AS builds,
        count(DISTINCT (build, value)) FILTER (build IS NOT NULL) = builds AS one_per_build,
        2 * count(DISTINCT value) FILTER (build IS NOT NULL) > builds AS changes_often
    FROM pairs
    ANTI JOIN known USING (key)
    GROUP BY key, source, device, model
)
FROM known
UNION ALL
-- A user's label that has one value per build, and a new one for most builds, describes the build.
SELECT
    key,
    if(
        NOT bool_or(from_log) AND bool_and(one_per_build AND changes_often) FILTER (builds > 1),
        'annotation', 'identity'
    )
FROM histories
GROUP BY key;

CREATE VIEW _logpipe.run_configurations AS
WITH identities AS (
    SELECT run_id, map_from_entries(list((key, value) ORDER BY key)) AS identity
    FROM (
        SELECT run_id, unnest(map_keys(labels)) AS key, unnest(map_values(labels)) AS value
        FROM _logpipe.runs
    )
    JOIN _logpipe.label_roles USING (key)
    WHERE role = 'identity'
    GROUP BY run_id
)
SELECT
    run_id, run, source, status, labels['device'] AS device, labels['build'] AS build, labels,
    coalesce(identity, MAP {}::MAP(VARCHAR, VARCHAR)) AS identity_labels,
    source || ' ' || identity_labels::JSON AS configuration,
    log_labels, reader_version
FROM _logpipe.runs
LEFT JOIN identities USING (run_id);
