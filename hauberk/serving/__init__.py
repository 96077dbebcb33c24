"""`hauberk serve`: a supervisor, its mail workers, and one admin process for everything else."""
