"""Everything that outlives a process. One module for each group of tables."""
