"""Prometheus metrics.

`upstander_part_up` and `upstander_refusals` describe this gateway process. The others are read from
the database and describe the whole installation.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from sqlalchemy import select

from upstander_core.db import cameras, counters, coverage, heartbeats
from upstander_core.db.counters import (
    HISTOGRAM_BOUNDS_S,
    AnalysisOutcome,
    Stage,
    Totals,
    WindowOutcome,
)
from upstander_core.db.tables import CameraRow
from upstander_core.queue import backlog, windows
from upstander_core.runtime.backend import Backend
from upstander_core.schemas.api import DeliveryStatus
from upstander_gateway.dependencies import BackendDep
from upstander_gateway.problems import ERROR_RESPONSE_COUNTER

router = APIRouter(tags=["health"])


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(backend: BackendDep) -> Response:
    body = generate_latest(_MetricsCollector(backend))
    return Response(body, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True, slots=True)
class _MetricsCollector:
    backend: Backend

    def collect(self) -> Iterator[Metric]:
        health_errors = self.backend.get_health_errors()
        reachable = {component: error is None for component, error in health_errors.items()}
        yield _build_gauge("part_up", "1 if this gateway can reach the part.", "part", reachable)
        yield from ERROR_RESPONSE_COUNTER.collect()
        if reachable["database"]:
            yield from self._collect_service_metrics()
            yield from self._collect_camera_metrics()

    def _collect_service_metrics(self) -> Iterator[Metric]:
        settings = self.backend.settings
        with self.backend.database.begin_read() as session:
            live_workers = heartbeats.count_live_workers(session)
            queue_stats = backlog.get_queue_stats(session)
            open_analysis_count = backlog.count_open_analyses(session)
            totals = counters.load_totals(session)
            expected_services = heartbeats.list_expected_services(session, settings)
        workers = {name: live_workers[name] for name in (*expected_services, *live_workers)}
        depths = {name: stats.depth for name, stats in queue_stats.items()}
        ages_s = {name: stats.age_s for name, stats in queue_stats.items()}
        yield _build_gauge("workers", "Workers with a recent heartbeat.", "queue", workers)
        yield _build_gauge("queue_depth", "Queued or leased work items.", "queue", depths)
        yield _build_gauge(
            "queue_age_seconds", "Time by which the oldest item is overdue.", "queue", ages_s
        )
        yield GaugeMetricFamily(
            "upstander_open_analyses", "Queued or running analyses.", open_analysis_count
        )
        yield GaugeMetricFamily(
            "upstander_open_analyses_limit",
            "Number of open analyses at which uploads are rejected.",
            settings.max_queued,
        )
        yield _build_counter("analyses", "Finished analyses.", get_args(AnalysisOutcome), totals)
        yield _build_counter("deliveries", "Delivery attempts.", get_args(DeliveryStatus), totals)
        yield _build_counter("windows", "Live camera windows.", get_args(WindowOutcome), totals)
        yield _build_counter(
            "incidents", "Detected incidents.", ("camera", "upload"), totals, label="source"
        )
        yield _build_stage_histogram(totals)

    def _collect_camera_metrics(self) -> Iterator[Metric]:
        with self.backend.database.begin_read() as session:
            rows = session.scalars(select(CameraRow)).all()
            queued_window_count = windows.count_queued_windows(session)
            is_degraded = coverage.get_coverage(session).status != "ok"
        camera_up = {row.name: row.status != "offline" for row in rows}
        yield _build_gauge("camera_up", "0 once a camera is reported offline.", "camera", camera_up)
        dropped_windows = CounterMetricFamily(
            "upstander_camera_windows_dropped",
            "Windows with motion that were dropped before classification.",
            labels=["camera"],
        )
        faults = GaugeMetricFamily(
            "upstander_camera_fault", "1 for a camera's current fault.", labels=["camera", "code"]
        )
        for row in rows:
            dropped_windows.add_metric([row.name], row.windows_dropped)
            if fault := cameras.get_camera_fault(row):
                faults.add_metric([row.name, fault.code], 1)
        yield from (dropped_windows, faults)
        yield GaugeMetricFamily(
            "upstander_windows_waiting", "Queued or leased live windows.", queued_window_count
        )
        yield GaugeMetricFamily(
            "upstander_coverage_degraded", "1 if camera coverage is degraded.", is_degraded
        )


def _build_gauge(name: str, help_text: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"upstander_{name}", help_text, labels=[label])
    for label_value, value in values.items():
        gauge.add_metric([label_value], value)
    return gauge


def _build_counter(
    name: str, help_text: str, label_values: Iterable[str], totals: Totals, label: str = "outcome"
) -> Metric:
    counter = CounterMetricFamily(f"upstander_{name}", help_text, labels=[label])
    for label_value in label_values:
        counter.add_metric([label_value], totals[name, label_value])
    return counter


def _build_stage_histogram(totals: Totals) -> Metric:
    histogram = HistogramMetricFamily(
        "upstander_stage_seconds", "Duration of each processing stage.", labels=["stage"]
    )
    for stage in get_args(Stage):
        buckets = [
            (str(bound).replace("inf", "+Inf"), totals[counters.format_bucket_name(bound), stage])
            for bound in HISTOGRAM_BOUNDS_S
        ]
        histogram.add_metric([stage], buckets, totals["seconds", stage])
    return histogram
