"""Progress, parallel tasks and the record of what ran."""
