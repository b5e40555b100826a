"""`upstander analyze --render`: writes a copy of a clip that is annotated with its evidence."""
