"""Checks that every camera sends video, and that the video is being analysed."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from upstander.doctor.finding import Finding
from upstander_core.db.cameras import get_camera_fault
from upstander_core.db.coverage import get_coverage
from upstander_core.db.tables import CameraRow


def check_cameras(session: Session) -> Iterator[Finding]:
    cameras = session.scalars(select(CameraRow).order_by(CameraRow.name)).all()
    faults = {camera.name: fault for camera in cameras if (fault := get_camera_fault(camera))}
    for name, fault in faults.items():
        yield Finding(check="camera", status="fault", detail=f"{name}: {fault.message}")
    if cameras:
        coverage = get_coverage(session)
        yield Finding.from_error(
            "coverage",
            None if coverage.status == "ok" else coverage.message,
            advice="Start the service, or add video workers.",
            ok_detail=f"{len(cameras) - len(faults)} of {len(cameras)} cameras are sending video.",
        )
