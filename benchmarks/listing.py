"""Measures the latency of listing 100,000 stored analyses, for every combination of filters."""

import itertools
import random
import statistics
import tempfile
import uuid
from datetime import UTC, datetime
from pathlib import Path

import httpx
from sqlalchemy import insert

from benchmarks.arguments import add_store_argument, create_parser
from tests.support.cluster import API_KEY, AUTH_HEADERS, Cluster
from upstander import Analysis, Client
from upstander_core.db.database import Database
from upstander_core.db.tables import AnalysisRow

ROW_COUNT = 100_000
CAMERA_COUNT = 40
REPETITION_COUNT = 3
FIRST_CREATED_AT = 1.7e9
ROW_INTERVAL_S = 60


def format_creation_time(index: int) -> str:
    return datetime.fromtimestamp(FIRST_CREATED_AT + ROW_INTERVAL_S * index, UTC).isoformat()


# Common, rare and absent values. The slowest queries combine common values that few rows share.
FILTER_VALUES = [
    [{}, {"camera": "camera 0"}, {"camera": "camera 7"}, {"camera": "none"}],
    [{}, {"reference": "batch"}, {"reference": "17"}],
    [{}, {"status": "done"}, {"status": "failed"}],
    [{}, {"violent": True}, {"violent": False}],
    [
        {},
        {"since": format_creation_time(0)},
        {"since": format_creation_time(ROW_COUNT - 10)},
        {"until": format_creation_time(10)},
        {"until": format_creation_time(ROW_COUNT // 2)},
        {"since": format_creation_time(1000), "until": format_creation_time(2000)},
    ],
    [{}, {"cursor": ROW_COUNT // 2}],
]


def insert_analyses(database: Database, template: Analysis) -> None:
    """Insert ROW_COUNT copies of `template`.

    Half of the rows are from one camera. The older half share a reference and have no
    `recorded_at`.
    """
    rng = random.Random(0)
    json_columns = {
        "summary": template.copy_without_windows().model_dump_json(),
        "document": template.model_dump_json(),
    }

    def build_row(index: int) -> dict[str, object]:
        is_failed, is_old = rng.random() < 0.01, index < ROW_COUNT / 2
        return json_columns | {
            "id": uuid.uuid4().hex,
            "created_at": FIRST_CREATED_AT + ROW_INTERVAL_S * index,
            "recorded_at": None if is_old else FIRST_CREATED_AT + ROW_INTERVAL_S * (index - 1),
            "status": "failed" if is_failed else "done",
            "violent": None if is_failed else rng.random() < 0.02,
            "camera": f"camera {rng.randrange(CAMERA_COUNT) * (index % 2)}",
            "reference": "batch" if is_old and index % 100 != 17 else str(index),
        }

    for start in range(0, ROW_COUNT, 5000):
        rows = [build_row(index) for index in range(start, start + 5000)]
        with database.begin_write() as session:
            session.execute(insert(AnalysisRow.__table__), rows)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("clip", type=Path, help="its analysis is copied into every row")
    add_store_argument(parser)
    arguments = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as directory,
        Cluster(Path(directory), arguments.store) as cluster,
    ):
        url, database = cluster.gateway_url, cluster.database
        insert_analyses(database, Client(url, API_KEY).analyze(arguments.clip))
        if arguments.store == "postgresql":
            # In production, autovacuum does this within a minute.
            with database.engine.connect() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                connection.exec_driver_sql("VACUUM ANALYZE")
        http = httpx.Client(base_url=url, headers=AUTH_HEADERS)

        def measure_latency_ms(query: dict[str, object]) -> float:
            responses = (http.get("/v1/analyses", params=query) for _ in range(REPETITION_COUNT))
            return 1000 * statistics.median(
                response.raise_for_status().elapsed.total_seconds() for response in responses
            )

        queries = [
            dict(itertools.chain(*map(dict.items, filters)))
            for filters in itertools.product(*FILTER_VALUES)
        ]
        timings = sorted(
            ((measure_latency_ms(query), query) for query in queries), key=lambda timing: timing[0]
        )
        print("| Store | No filter | Median | Slowest |\n|---|---|---|---|")
        latencies_ms = (measure_latency_ms({}), timings[len(timings) // 2][0], timings[-1][0])
        cells = " | ".join(f"{latency:.0f} ms" for latency in latencies_ms)
        print(f"| {arguments.store} | {cells} |")
        print(f"{len(queries)} filter combinations. The slowest: {timings[-1][1]}")


if __name__ == "__main__":
    main()
