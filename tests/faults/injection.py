"""The faults that can be injected into a running cluster."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.cluster import REPLICATED_SERVICES


@dataclass
class Fault:
    """A fault to inject once `busy_service` has a task in progress.

    `inject` returns when the failed component has been restarted, or left for the cluster to
    restart.
    """

    name: str
    inject: Callable[[], object]
    busy_service: str = "video"


def build_faults(cluster, receiver, outage_s):
    def build_kill(service):
        busy_service = "video" if service == "gateway" else service
        name = f"SIGKILL every {service} replica"
        return Fault(name, lambda: cluster.stop_service(service), busy_service)

    def build_outage(name, stop_server, start_server):
        def inject_outage():
            stop_server()
            time.sleep(outage_s)
            start_server()

        return Fault(name, inject_outage)

    redis, postgres, s3 = cluster.redis, cluster.postgres, cluster.s3
    faults = [
        *map(build_kill, REPLICATED_SERVICES),
        Fault("Restart the gateways", lambda: cluster.stop_service("gateway", signal.SIGTERM)),
        Fault("Flush Redis", redis.flush_keys),
        build_outage("Redis down", redis.stop_process, redis.start_process),
        build_outage("Receiver down", receiver.stop_server, receiver.start_server),
    ]
    if postgres:
        faults.append(
            build_outage("PostgreSQL crashes", postgres.stop_process, postgres.start_process)
        )
        faults.append(build_outage("S3 is killed", s3.stop_process, s3.start_process))
    return faults
