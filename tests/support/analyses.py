"""Compares analyses of the same clip."""


def dump_reproducible_fields(analysis):
    """Return the fields of `analysis` that do not depend on when or how it was submitted."""
    return analysis.model_dump(exclude={"id", "created_at", "file"})
