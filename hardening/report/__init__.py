"""A run's report. The job gathers and draws it once; any process can then write it out."""
