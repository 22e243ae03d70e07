-- `ingest --samples` leaves samples in Parquet files, in a new folder for each ingest.
CREATE TABLE _logpipe.sample_folders (
    folder VARCHAR NOT NULL,  -- its name, which is unique
    parent VARCHAR NOT NULL,  -- the absolute path of the folder given
    owner  VARCHAR NOT NULL   -- the database that made it; a copy of that deletes nothing in it
);

-- Only these files are read. Each holds samples of the series with keys in this range.
CREATE TABLE _logpipe.sample_files (
    folder    VARCHAR NOT NULL,
    file      VARCHAR NOT NULL,
    first_key BIGINT NOT NULL,
    last_key  BIGINT NOT NULL
);

-- What the files call the series. Unlike a series_id, it is never used again.
ALTER TABLE _logpipe.series ADD COLUMN parquet_key BIGINT;
