-- `formats` has the version of each format that was tried on the recording. From format 2 on,
-- `readers_version` is a checksum of all formats' versions then, or 0 once a run was forgotten.
ALTER TABLE _logpipe.recordings ADD COLUMN formats MAP(VARCHAR, INTEGER);

ALTER TABLE _logpipe.runs ADD COLUMN reader_version INTEGER DEFAULT 1;  -- of the format that read it
ALTER TABLE _logpipe.runs ADD COLUMN fingerprint VARCHAR;  -- finds the run again in a later log

-- Archives and compressed files that were read to their end, and need not be unpacked again.
CREATE TABLE _logpipe.packed_files (
    location      VARCHAR NOT NULL,
    digest        VARCHAR NOT NULL,    -- of the packed bytes, and of how they were labelled and read
    recording_ids INTEGER[] NOT NULL,  -- the recordings that hold its runs,
    digests       VARCHAR[] NOT NULL   -- and a digest of each, as an id can be used again
);
