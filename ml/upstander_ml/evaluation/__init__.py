"""Cross-validation, metrics and reports for `upstander evaluate`."""
