"""Synthetic video and audio for tests, and functions that write and inspect clips.

A scene is a function from a time in seconds to an RGB frame of shape (height, width, 3). Every
`size` is (width, height) in pixels.
"""

import io
import math
from fractions import Fraction

import av
import cv2
import numpy as np

AUDIO_SAMPLE_RATE = 16_000


def draw_background(size=(320, 240)):
    noise = np.random.default_rng(0).integers(40, 200, (size[1] // 16, size[0] // 16, 3), np.uint8)
    return cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)


def make_static_scene(size=(320, 240)):
    frame = draw_background(size)
    return lambda time_s: frame


def make_plain_scene(grey_level):
    frame = np.full((240, 320, 3), grey_level, np.uint8)
    return lambda time_s: frame


def darken_scene(scene, gain):
    return lambda time_s: (scene(time_s) * gain + 10).astype(np.uint8)


def tile_scenes(scenes):
    """Arrange a square number of equally sized `scenes` in a grid, row by row."""
    rows = np.reshape(scenes, (math.isqrt(len(scenes)), -1))
    return lambda time_s: np.vstack([np.hstack([draw(time_s) for draw in row]) for row in rows])


def make_ball_scene(size=(320, 240), position=(0.5, 0.5), interval_s=(0, np.inf), radius=14):
    """Return a scene with a ball that orbits `position`, given as fractions of the frame size.

    The ball is stationary outside `interval_s`, a start and an end time in seconds.
    """
    background = draw_background(size)

    def draw_frame(time_s):
        angle = 5 * np.clip(time_s, *interval_s)
        center = np.multiply(position, size) + radius * np.array([np.cos(angle), np.sin(angle)])
        return cv2.circle(background.copy(), center.round().astype(int), radius, (255,) * 3, -1)

    return draw_frame


def make_intermittent_ball_scene():
    """Return a scene with 8 s of motion in every 30 s, so that each span needs little inference."""
    scene = make_ball_scene(interval_s=(0, 8))
    return lambda time_s: scene(time_s % 30)


def draw_timestamp(time_s):
    """Encode `time_s` modulo 4 s as the brightness of a frame, at 50 levels per second."""
    return np.full((48, 64, 3), 20 + round(time_s % 4 * 50), np.uint8)


def read_drawn_timestamp(rgb):
    return (rgb.mean() - 20) / 50


def synthesize_voice(duration_s, interval_s=(0, np.inf)):
    """Return speech-like audio of shape (samples,): harmonics of a varying pitch, in syllables.

    The audio is silent outside `interval_s`, a start and an end time in seconds.
    """
    times_s = np.arange(round(duration_s * AUDIO_SAMPLE_RATE)) / AUDIO_SAMPLE_RATE
    phase = 2 * np.pi * np.cumsum(180 + 30 * np.sin(5 * times_s)) / AUDIO_SAMPLE_RATE
    harmonics = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 12))
    is_voiced = (times_s >= interval_s[0]) & (times_s < interval_s[1])
    return (0.2 * harmonics * np.sin(7 * times_s) ** 2 * is_voiced).astype(np.float32)


def write_clip(
    path,
    scene=None,
    duration_s=2.0,
    *,
    fps=15,
    times_s=None,
    audio=None,
    codec="libx264",
    audio_codec="aac",
    layout="mono",
    start_s=0,
    audio_start_s=None,
    rotation=0,
    pixel_aspect=None,
    keyframe_interval=15,
    pixel_format="yuv420p",
    encoder_options=None,
    **container_options,
):
    """Encode `scene`, `audio` or both to `path`, and return `path`.

    `audio` has shape (samples,) or (channels, samples). `times_s` lists the time of each frame,
    for a variable frame rate. `start_s` is the first timestamp in the container.
    """
    with av.open(path, "w", **container_options) as container:
        packets = []
        if audio is not None:
            audio_stream = container.add_stream(audio_codec, AUDIO_SAMPLE_RATE, layout=layout)
        if scene:
            video_stream = container.add_stream(
                codec, fps, options={"g": str(keyframe_interval)} | (encoder_options or {})
            )
            video_stream.pix_fmt = pixel_format
            video_stream.height, video_stream.width = scene(0).shape[:2]
            time_base = Fraction(1, 1000 if times_s else fps)
            video_stream.codec_context.time_base = time_base
            if rotation:
                video_stream.set_display_rotation(rotation)
            if pixel_aspect:
                video_stream.codec_context.sample_aspect_ratio = pixel_aspect
            for time_s in times_s or [index / fps for index in range(round(duration_s * fps))]:
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(scene(time_s)), "rgb24")
                frame.pts, frame.time_base = round((start_s + time_s) / time_base), time_base
                packets += video_stream.encode(frame)
            packets += video_stream.encode()
        if audio is not None:
            frame = av.AudioFrame.from_ndarray(np.atleast_2d(audio), "fltp", layout)
            frame.sample_rate, frame.time_base = AUDIO_SAMPLE_RATE, Fraction(1, AUDIO_SAMPLE_RATE)
            frame.pts = round(
                (start_s if audio_start_s is None else audio_start_s) * AUDIO_SAMPLE_RATE
            )
            packets += [*audio_stream.encode(frame), *audio_stream.encode()]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def load_scene(path, size):
    """Return a clip as a scene letterboxed to `size`, and the clip's duration in seconds.

    Before the clip's start and after its end, the scene repeats the first or the last frame.
    """
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    times_s = np.array([frame.time for frame in frames]) - frames[0].time

    def draw_frame(time_s):
        frame = frames[max(0, np.searchsorted(times_s, time_s + 1e-3) - 1)]
        scale = min(size[0] / frame.width, size[1] / frame.height)
        width, height = round(frame.width * scale), round(frame.height * scale)
        pad_x, pad_y = size[0] - width, size[1] - height
        rgb = frame.to_ndarray(format="rgb24", width=width, height=height)
        padding = (pad_y // 2, pad_y - pad_y // 2), (pad_x // 2, pad_x - pad_x // 2), (0, 0)
        return np.pad(rgb, padding)

    return draw_frame, float(times_s[-1] * len(frames) / (len(frames) - 1))


def get_playable_duration(mp4):
    """Return the duration of the MP4 bytes in seconds, and assert that any phone can stream them.

    That requires H.264 in yuv420p, with the index (`moov`) before the media data (`mdat`).
    """
    assert mp4.index(b"moov") < mp4.index(b"mdat")
    with av.open(io.BytesIO(mp4)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        times_s = [frame.time for frame in container.decode(video=0)]
    assert times_s == sorted(times_s)
    return times_s[-1] - times_s[0]
