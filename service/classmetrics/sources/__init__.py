"""Files, folders, buckets and uploads: something to read, as often as it is needed."""
