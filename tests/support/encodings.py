"""Writes one scene in the many encodings that cameras, recorders and phones produce."""

from fractions import Fraction

import av
import cv2
import numpy as np

from tests.support.clips import AUDIO_SAMPLE_RATE, draw_background, synthesize_voice, write_clip

FRAME_SIZE, DURATION_S = (480, 360), 2


def _transform_scene(scene, transform):
    return lambda time_s: transform(scene(time_s))


def _resize_scene(scene, size):
    return _transform_scene(scene, lambda rgb: cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))


def _interlace_scene(scene):
    def weave_fields(time_s):
        frame = scene(time_s).copy()
        frame[1::2] = scene(time_s + 0.02)[1::2]
        return frame

    return weave_fields


def _overlay_clock(scene):
    def draw_frame(time_s):
        return cv2.putText(
            scene(time_s).copy(), f"09:30:{time_s:05.2f}", (8, 20), 0, 0.5, (255,) * 3
        )

    return draw_frame


def _convert_to_grey(rgb):
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None].repeat(3, 2)


def _overwrite_avi_frame_count(path, count):
    content = bytearray(path.read_bytes())
    for header, offset in ((b"avih", 24), (b"strh", 40)):
        start = content.index(header) + offset
        content[start : start + 4] = count.to_bytes(4, "little")
    path.write_bytes(content)


def _insert_latin_1_tag(path):
    content = path.read_bytes()
    assert b"Lavf" in content
    path.write_bytes(content.replace(b"Lavf", b"\xe9\xa9\xff\xfe"))


def write_encoding_variants(scene, directory):
    """Return the path of a reference clip, and the paths of variants with the same content.

    The frames of `scene` must have the size FRAME_SIZE.
    """
    surround_audio = np.zeros((6, DURATION_S * AUDIO_SAMPLE_RATE), np.float32)
    options_by_name = {
        "reference.mp4": {},
        "rotated.mov": {"scene": _transform_scene(scene, np.rot90), "rotation": -90},
        "variable-rate.mkv": {"times_s": [i / 25 for i in range(50) if i < 25 or i % 3 == 1]},
        "8-fps.mp4": {"fps": 8},
        "60-fps.mp4": {"fps": 60},
        "8-fps-saved-at-25.mp4": {"scene": lambda time_s: scene(int(time_s * 8) / 8)},
        "large.mp4": {
            "scene": _resize_scene(scene, (2560, 1920)),
            "encoder_options": {"preset": "ultrafast"},
        },
        "odd-size.mkv": {"scene": _resize_scene(scene, (479, 361)), "pixel_format": "yuv444p"},
        "narrow-pixels.mp4": {
            "scene": _resize_scene(scene, (240, 360)),
            "pixel_aspect": Fraction(2),
        },
        "grey.mp4": {"scene": _transform_scene(scene, _convert_to_grey)},
        "10-bit.mp4": {"pixel_format": "yuv420p10le"},
        "interlaced.ts": {
            "scene": _interlace_scene(scene),
            "encoder_options": {"flags": "+ildct+ilme"},
        },
        "burnt-in-clock.mp4": {"scene": _overlay_clock(scene)},
        "raw.h264": {},
        "raw.hevc": {"codec": "libx265", "encoder_options": {"x265-params": "log-level=none"}},
        "flash.flv": {},
        "windows.wmv": {"codec": "wmv2", "encoder_options": {"b": "4M"}},
        "program.mpg": {"codec": "mpeg2video", "encoder_options": {"b": "4M"}},
        "fragments.mp4": {"options": {"movflags": "frag_keyframe+empty_moov"}},
        "late-clock.ts": {"start_s": 50_000},
        "late-clock.mkv": {"start_s": 50_000},
        "dark.mp4": {"scene": _transform_scene(scene, lambda rgb: rgb // 6)},
        "wrong-ending.mp4": {"format": "matroska"},
        "low-frame-count.avi": {},
        "placeholder-frame-count.avi": {},
        "latin-1-tag.avi": {},
        "mjpeg.avi": {"codec": "mjpeg", "pixel_format": "yuvj420p", "encoder_options": {"b": "9M"}},
        "silent-surround.mp4": {"audio": surround_audio, "layout": "5.1"},
        "Flur Süd 走廊 (1).MP4": {},
    }
    default_options = {"scene": scene, "duration_s": DURATION_S, "fps": 25}
    reference, *variants = (
        write_clip(directory / name, **default_options | options)
        for name, options in options_by_name.items()
    )
    _overwrite_avi_frame_count(directory / "low-frame-count.avi", 5)
    _overwrite_avi_frame_count(directory / "placeholder-frame-count.avi", 2**30)
    _insert_latin_1_tag(directory / "latin-1-tag.avi")
    return reference, variants


def write_audio_with_cover_art(path):
    with av.open(path, "w") as container:
        audio = container.add_stream("aac", AUDIO_SAMPLE_RATE, layout="mono")
        cover = container.add_stream("mjpeg", 1)
        cover.width, cover.height, cover.pix_fmt = 320, 240, "yuvj420p"
        cover.disposition = av.stream.Disposition.attached_pic.value
        container.mux(
            [*cover.encode(av.VideoFrame.from_ndarray(draw_background(), "rgb24")), *cover.encode()]
        )
        frame = av.AudioFrame.from_ndarray(synthesize_voice(2)[None], "flt", "mono")
        frame.sample_rate = AUDIO_SAMPLE_RATE
        container.mux([*audio.encode(frame), *audio.encode()])
    return path
