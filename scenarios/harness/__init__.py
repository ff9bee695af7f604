"""What every scenario shares: the episode loop, records, statistics, tables and the report."""
