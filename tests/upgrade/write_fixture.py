"""Write the upgrade test's fixture by running release 0.4.0.

Run it in the root of a checkout of commit 282c6ce, with that release installed:

    .venv/bin/python path/to/write_fixture.py path/to/tests/upgrade/release-0.4.0

It imports that checkout's modules, under the names that they have there, and writes two files:

- installation.tar.xz: the data directory, and a directory with an adapted head.
- expected.json: the credentials that 0.4.0 issued, and the responses that it gave.
"""

import hashlib
import json
import socket
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

sys.path.insert(0, str(Path.cwd()))

from upstander_core.detection.detector import load_head
from upstander_core.settings import Settings
from upstander_video.xclip.detector import XClipDetector

from tests.support import cli, clips
from tests.support.receiver import Receiver
from tests.support.stack import Stack
from tests.support.waiting import eventually as wait_until

PUBLIC_URL = "https://upstander.example"
VIOLENT_RADIUS, NONVIOLENT_RADIUS = 36, 10
TIMEOUT_S = 300


def adapt_head(directory):
    """Adapt the video head to classify a large ball as violent and a small one as non-violent."""
    rows = ["path,label,set"]
    for label, radius in (("violent", VIOLENT_RADIUS), ("nonviolent", NONVIOLENT_RADIUS)):
        for index in range(6):
            scene = clips.ball(at=(0.35 + 0.06 * index, 0.5), radius=radius + index % 3)
            clips.write_clip(directory / f"{label}-{index}.mp4", scene)
            rows.append(f"{label}-{index}.mp4,{label},drawn")
    (manifest := directory / "manifest.csv").write_text("\n".join(rows))
    options = ["--adapt", "--detector", "xclip:calm_per_fight=1", "--out", directory / "heads"]
    result = cli.run("train", manifest, *options)
    assert result.returncode == 0, result.stderr
    return directory / "heads"


def compute_head_logits(heads_directory):
    """Score fixed features. Unlike the int8 network's output, these do not depend on the CPU."""
    head = load_head(XClipDetector, Settings(heads_dir=heads_directory))
    features = 0.02 * np.sin(np.arange(3 * len(head.weights))).reshape(3, -1)
    return head.logits(features).tolist()


def post_json(api, path, **options):
    return api.post(path, **options).raise_for_status().json()


def get_json(api, path):
    return api.get(path).raise_for_status().json()


def upload_clip(api, path, wait_s=TIMEOUT_S, **fields):
    files = {"file": (path.name, path.read_bytes())}
    return post_json(api, "/v1/analyses", params={"wait": wait_s}, files=files, data=fields)


def create_analyses(api, directory):
    """Upload three files and return their final analyses by name."""
    violent_clip = clips.write_clip(
        directory / "violent.mp4", clips.ball(radius=VIOLENT_RADIUS), 4, keyframe_every=150
    )
    # Longer than a span, so that its jobs include a seek point in the middle of the file.
    long_clip = clips.write_clip(
        directory / "long.mp4",
        clips.ball(during=(28, 34), radius=NONVIOLENT_RADIUS),
        44,
        sound=clips.voice(44, during=(29, 33)),
        keyframe_every=150,
    )
    (text_file := directory / "notes.txt").write_text("This is not a recording.")
    metadata = {"camera": "Flur Süd", "reference": "case 7", "recorded_at": "2027-01-04T10:00:00Z"}
    analyses = {
        "violent": upload_clip(api, violent_clip, **metadata),
        "long": upload_clip(api, long_clip),
        "failed": upload_clip(api, text_file),
    }
    assert [analysis["violent"] for analysis in analyses.values()] == [True, False, None], analyses
    return analyses


def review_incident(api, reviewer_key):
    """Hold, confirm, annotate and view the only incident. Return its path."""
    (incident,) = get_json(api, "/v1/incidents")["items"]
    path = f"/v1/incidents/{incident['id']}"
    wait_until(lambda: get_json(api, path)["footage"] == "ready", TIMEOUT_S)
    headers = {"Authorization": f"Bearer {reviewer_key}"}
    for review in (
        {"held": True, "note": "Größere Gruppe"},
        {"decision": "confirmed", "note": "2"},
    ):
        api.patch(path, json=review, headers=headers).raise_for_status()
    api.get(f"{path}/clip", headers=headers).raise_for_status()
    return path


def suspend_service(stack, name):
    # Holding the database's lock ensures that the service is not suspended in a transaction.
    with closing(sqlite3.connect(stack.data_dir / "upstander.db", timeout=30)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        stack.child(f"upstander_{name}").suspend()


def create_unfinished_analyses(api, stack, directory):
    """Leave one analysis with only its audio jobs pending, and one with no job started."""
    suspend_service(stack, "audio")
    running = upload_clip(api, directory / "long.mp4", wait_s=0)

    def has_finished_video_jobs():
        with closing(sqlite3.connect(stack.data_dir / "upstander.db", timeout=30)) as connection:
            return not connection.execute(
                "SELECT count(*) FROM jobs WHERE service = 'video' AND NOT done"
            ).fetchone()[0]

    wait_until(has_finished_video_jobs, TIMEOUT_S)
    suspend_service(stack, "video")
    queued = upload_clip(api, directory / "violent.mp4", wait_s=0)
    return {"running": running["id"], "queued": queued["id"]}


def populate_installation(api, stack, directory, camera_port, receiver):
    """Create every kind of record through the API. Return the content of expected.json."""
    keys = {
        role: post_json(api, "/v1/keys", json={"name": f"{role} key", "role": role})
        for role in ("uploader", "reviewer", "admin")
    }
    revoked_key = post_json(api, "/v1/keys", json={"name": "revoked key", "role": "admin"})
    api.delete(f"/v1/keys/{revoked_key['id']}").raise_for_status()
    sign_in = httpx.post(f"{stack.url}/v1/session", json={"key": keys["reviewer"]["key"]})
    events = ["analysis.completed", "analysis.failed", "violence.detected", "incident.opened"]
    webhook = post_json(api, "/v1/webhooks", json={"url": receiver.url, "events": events})
    camera_definition = {
        "name": "Flur Süd",
        "url": f"rtsp://viewer:password@127.0.0.1:{camera_port}/stream",
        "location": "First floor",
        "group": "North",
        "threshold": 0.9,
        "ignore_zones": [[[0.0, 0.0], [0.2, 0.0], [0.0, 0.2]]],
        "schedule": [{"days": ["mon", "fri"], "start": "07:30", "end": "16:00"}],
        "sound": True,
    }
    camera = post_json(api, "/v1/cameras", json=camera_definition)
    analyses = create_analyses(api, directory)
    incident_path = review_incident(api, keys["reviewer"]["key"])
    analysis_paths = [f"/v1/analyses/{analysis['id']}" for analysis in analyses.values()]

    file_paths = [f"{incident_path}/clip", f"{incident_path}/snapshot", f"{analysis_paths[0]}/clip"]
    file_digests = {
        path: hashlib.sha256(api.get(path).raise_for_status().content).hexdigest()
        for path in file_paths
    }
    deliveries_path = f"/v1/webhooks/{webhook['id']}/deliveries"
    wait_until(
        lambda: (
            {item["status"] for item in get_json(api, deliveries_path)["items"]} == {"delivered"}
        )
    )
    json_paths = [
        *analysis_paths,
        "/v1/analyses?reference=case 7",
        incident_path,
        f"{incident_path}/viewings",
        "/v1/viewings",
        "/v1/keys",
        "/v1/webhooks",
    ]
    return {
        "public_url": PUBLIC_URL,
        "api_key": stack.key,
        "keys": {role: key["key"] for role, key in keys.items()},
        "revoked_key": revoked_key["key"],
        "reviewer_cookies": dict(sign_in.raise_for_status().cookies),
        "webhook": webhook,
        "webhook_bodies": {
            headers["webhook-id"]: body.decode() for body, headers in receiver.requests
        },
        "deliveries": get_json(api, deliveries_path)["items"],
        "camera": get_json(api, f"/v1/cameras/{camera['id']}"),
        "camera_port": camera_port,
        "receiver_port": receiver.port,
        "file_digests": file_digests,
        "responses": {path: get_json(api, path) for path in json_paths},
        "analysis_ids": {name: analysis["id"] for name, analysis in analyses.items()}
        | create_unfinished_analyses(api, stack, directory),
    }


def filter_archive_member(member):
    """Omit the files that `serve` recreates, and the file owner's name and id."""
    if Path(member.name).name in ("upstander-scratch", "broker", "serve.lock"):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(output_directory):
    with TemporaryDirectory() as name, Receiver() as receiver, socket.socket() as camera_socket:
        directory = Path(name)
        # The port is bound but not listening, so the camera's connections are refused.
        camera_socket.bind(("127.0.0.1", 0))
        heads_directory = adapt_head(directory)
        with (
            Stack(
                directory, UPSTANDER_HEADS_DIR=str(heads_directory), UPSTANDER_PUBLIC_URL=PUBLIC_URL
            ) as stack,
            httpx.Client(
                base_url=stack.url,
                headers={"Authorization": f"Bearer {stack.key}"},
                timeout=2 * TIMEOUT_S,
            ) as api,
        ):
            camera_port = camera_socket.getsockname()[1]
            expected = populate_installation(api, stack, directory, camera_port, receiver)
        expected["head_logits"] = compute_head_logits(heads_directory)
        output_directory.mkdir(exist_ok=True)
        with tarfile.open(output_directory / "installation.tar.xz", "w:xz") as archive:
            for path in (stack.data_dir, heads_directory):
                archive.add(path, path.name, filter=filter_archive_member)
        text = json.dumps(expected, indent=1, ensure_ascii=False)
        (output_directory / "expected.json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
