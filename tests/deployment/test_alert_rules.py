"""Evaluates the alert rules with promtool: each fault must fire exactly its own alert."""

import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.programs import require_program

RULES_PATH = Path(__file__).parents[2] / "deploy" / "alert-rules.yml"
# promtool's notation is START+STEPxCOUNT, here with one sample per minute for 20 minutes.
HEALTHY_SERIES = {
    'up{job="upstander"}': "1+0x20",
    'upstander_part_up{part="database"}': "1+0x20",
    'upstander_part_up{part="broker"}': "1+0x20",
    'upstander_workers{queue="video"}': "2+0x20",
    'upstander_queue_age_seconds{queue="video"}': "90+0x20",
    'upstander_queue_age_seconds{queue="alerts"}': "5+0x20",
    'upstander_deliveries_total{outcome="failed"}': "3+0x20",
    'upstander_refusals_total{code="disk_full"}': "0+0x20",
    'upstander_refusals_total{code="unauthorized"}': "0+5x20",
    'upstander_analyses_total{outcome="calm"}': "0+20x20",
    'upstander_analyses_total{outcome="failed"}': "0+1x20",
    'upstander_camera_up{camera="hall"}': "1+0x20",
    "upstander_coverage_degraded": "0+0x20",
}
FAULTY_SERIES_BY_ALERT = {
    "UpstanderGatewayDown": {'up{job="upstander"}': "0+0x20"},
    "UpstanderStorageDown": {'upstander_part_up{part="database"}': "0+0x20"},
    "UpstanderBrokerDown": {'upstander_part_up{part="broker"}': "0+0x20"},
    "UpstanderServiceDown": {'upstander_workers{queue="video"}': "0+0x20"},
    "UpstanderFallingBehind": {'upstander_queue_age_seconds{queue="video"}': "0+60x20"},
    "UpstanderAlertsWaiting": {'upstander_queue_age_seconds{queue="alerts"}': "0+60x20"},
    "UpstanderAlertGivenUp": {'upstander_deliveries_total{outcome="failed"}': "3+0x10 4+0x9"},
    "UpstanderRefusingUploads": {'upstander_refusals_total{code="disk_full"}': "0+0x15 1+0x4"},
    "UpstanderAnalysesFailing": {'upstander_analyses_total{outcome="failed"}': "0+10x20"},
    "UpstanderCameraOffline": {'upstander_camera_up{camera="hall"}': "0+0x20"},
    "UpstanderCoverageDegraded": {"upstander_coverage_degraded": "1+0x20"},
}


@pytest.mark.parametrize("alert", [None, *FAULTY_SERIES_BY_ALERT])
def test_only_the_expected_alert_fires(tmp_path, alert):
    series = HEALTHY_SERIES | FAULTY_SERIES_BY_ALERT.get(alert, {})
    expression_test = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "20m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    test_case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [expression_test],
    }
    (test_path := tmp_path / "test.yml").write_text(
        yaml.dump({"rule_files": [str(RULES_PATH)], "tests": [test_case]})
    )
    subprocess.run([require_program("promtool"), "test", "rules", test_path], check=True)
