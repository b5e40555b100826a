"""SQL tables, migrations and the queries on each table."""
