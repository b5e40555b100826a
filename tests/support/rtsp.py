"""An RTSP server on loopback, and simulated cameras that publish to it."""

import itertools
import json
import queue
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np

from tests.support.clips import write_clip
from tests.support.ports import find_free_port, is_listening
from tests.support.processes import Process
from tests.support.programs import require_program

PASSWORD = "hunter2-hunter2"
_TIME_BASE = Fraction(1, 90_000)


class RtspServer(Process):
    """A mediamtx server. Publishing needs no credentials; reading needs PASSWORD."""

    def __init__(self, directory):
        self.port = find_free_port()
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        config = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "60s",
            "authInternalUsers": users,
            "paths": {"all_others": {}},
        }
        (config_path := directory / "mediamtx.yml").write_text(json.dumps(config))
        command = [require_program("mediamtx"), config_path]
        log_path = directory / "mediamtx.log"
        super().__init__(command, log_path, lambda: is_listening(self.port), cwd=directory)

    def get_url(self, path, password=PASSWORD):
        return f"rtsp://viewer:{password}@127.0.0.1:{self.port}/{path}"


def add_sensor_noise(scene, noise_std=3):
    """Add Gaussian noise to `scene`, so that consecutive frames differ as they do on a camera."""
    noise = np.random.default_rng(0).normal(0, noise_std, (7, *scene(0).shape[:2], 1))
    noise_frames = itertools.cycle(noise.astype(np.int16))
    return lambda time_s: np.clip(scene(time_s) + next(noise_frames), 0, 255).astype(np.uint8)


def encode_scene(path, scene, duration_s=2.0, *, encoder_options=None, **options):
    """Encode `scene` to MPEG-TS as a camera does, with the parameter sets before each keyframe."""
    encoder_options = encoder_options or {"preset": "veryfast", "bf": "0"}
    return write_clip(
        path.with_suffix(".ts"), scene, duration_s, encoder_options=encoder_options, **options
    )


class Publisher:
    """A simulated camera that streams `default_clip` in a loop, in real time.

    `clip_start_times` maps each clip to the monotonic time at which it last started.
    `clock_error_s` is added to every timestamp. While `sending` is clear, packets
    are dropped and the connection stays open.
    """

    def __init__(self, server, path, default_clip):
        self.url, self._publish_url = server.get_url(path), f"rtsp://127.0.0.1:{server.port}/{path}"
        self.default_clip, self.clock_error_s = default_clip, 0.0
        self.clip_start_times = {}
        self.sending = threading.Event()
        self._queued_clips = queue.SimpleQueue()

    def enqueue_clips(self, *clips):
        """Queue `clips` to be streamed once each, after the current clip."""
        for clip in clips:
            self._queued_clips.put(clip)

    def start_publishing(self):
        self._stopped, self._ready = threading.Event(), threading.Event()
        self.sending.set()
        self._thread = threading.Thread(target=self._stream_clips, daemon=True)
        self._thread.start()
        assert self._ready.wait(30)
        return self

    def stop_publishing(self):
        self._stopped.set()
        self.sending.set()
        self._thread.join()

    __enter__ = start_publishing

    def __exit__(self, *_):
        self.stop_publishing()

    def _stream_clips(self):
        options = {"rtsp_transport": "tcp", "max_interleave_delta": "100000"}
        with suppress(av.FFmpegError), av.open(self._publish_url, "w", "rtsp", options) as output:
            with av.open(self.default_clip) as template:
                streams = {
                    stream.type: output.add_stream_from_template(stream)
                    for stream in template.streams
                }
            output.start_encoding()
            self._ready.set()
            # Stream time starts at 1 s, and `origin` is the monotonic time of stream time 0.
            origin, clip_start_s = time.monotonic() - 1, 1.0
            while not self._stopped.is_set():
                clip = self.default_clip if self._queued_clips.empty() else self._queued_clips.get()
                self.clip_start_times[clip] = origin + clip_start_s
                clip_start_s += self._send_clip(clip, output, streams, origin, clip_start_s)

    def _send_clip(self, clip, output, streams, origin, clip_start_s):
        """Send each packet of `clip` when it is due, and return the duration in seconds."""
        with av.open(clip) as source:
            packets = [packet for packet in source.demux() if packet.size]
            packets.sort(key=lambda packet: packet.dts)
            video_packets = [packet for packet in packets if packet.stream.type == "video"]
            first_dts = video_packets[0].dts
            duration = len(video_packets) * video_packets[0].duration
            for packet in (p for p in packets if 0 <= p.dts - first_dts < duration):
                stream_time_s = clip_start_s + float((packet.dts - first_dts) * _TIME_BASE)
                if self._stopped.wait(origin + stream_time_s - time.monotonic()):
                    break
                if self.sending.is_set():
                    offset = round((stream_time_s + self.clock_error_s) / _TIME_BASE) - packet.dts
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = streams[packet.stream.type]
                    output.mux(packet)
        return float(duration * _TIME_BASE)
