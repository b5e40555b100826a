"""Reads the Prometheus metrics of a running gateway."""

import httpx
from prometheus_client.parser import text_string_to_metric_families


def fetch_metrics(gateway_url, api_key):
    """Return the value of each sample, keyed by (sample name, *label values)."""
    response = httpx.get(f"{gateway_url}/metrics", headers={"Authorization": f"Bearer {api_key}"})
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(response.raise_for_status().text)
        for sample in family.samples
    }
