"""`hauberk demo`: the whole job, on the packaged samples."""
