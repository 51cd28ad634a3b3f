"""Everything that prints or asks: the command line, its views and the report."""
