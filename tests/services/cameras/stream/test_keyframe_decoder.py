import av
import numpy as np
import pytest

from tests.support.clips import make_ball_scene
from tests.support.rtsp import add_sensor_noise, encode_scene
from upstander_cameras.stream.keyframe_decoder import KeyframeSkipDecoder

H265_OPTIONS = {"preset": "ultrafast", "x265-params": "log-level=none:bframes=0:scenecut=0"}


def to_grey_array(frame):
    return frame.to_ndarray(format="gray").astype(int)


def are_frames_similar(previous, current):
    return np.abs(to_grey_array(previous) - to_grey_array(current)).max() < 60


def decode_scene(tmp_path, is_scene_static=True, **encoding_options):
    """Decode a scene in which a ball moves from 8.5 to 11 s.

    Return the decoder's output as (yielded_s, time_s, frame), and the frames of a full decode.
    """
    clip = encode_scene(
        tmp_path / "ball",
        add_sensor_noise(make_ball_scene(interval_s=(8.5, 11))),
        18,
        **encoding_options,
    )
    with av.open(clip) as container:
        all_frames = list(container.decode(video=0))
    with av.open(clip) as container:
        (codec := container.streams.video[0].codec_context).thread_count = 1
        decoder = KeyframeSkipDecoder(codec, are_frames_similar)
        decoder.is_scene_static = is_scene_static
        packets = enumerate(packet for packet in container.demux() if packet.size)
        output = [
            (index / 15, *timed_frame)
            for index, packet in packets
            for timed_frame in decoder.decode_packet(index / 15, packet)
        ]
    return output, all_frames


@pytest.mark.parametrize(
    "encoding_options",
    [{}, {"codec": "libx265", "encoder_options": H265_OPTIONS}],
    ids=["H.264", "H.265"],
)
def test_static_frames_are_skipped_and_moving_frames_are_decoded(tmp_path, encoding_options):
    output, all_frames = decode_scene(tmp_path, keyframe_interval=30, **encoding_options)
    times_s = [time_s for _, time_s, _ in output]
    assert 0 < np.diff(times_s).min() < np.diff(times_s).max() < 0.51
    assert max(yielded_s - time_s for yielded_s, time_s, _ in output) < 2
    for start_s, end_s, expected_count in ((2, 8, 3), (8, 12, 60), (14, 16, 1)):
        frame_ids = {id(frame) for _, time_s, frame in output if start_s <= time_s < end_s}
        assert len(frame_ids) == expected_count
    for _, time_s, frame in output:
        assert not 8 <= time_s < 12 or np.array_equal(
            to_grey_array(frame), to_grey_array(all_frames[round(15 * time_s)])
        )


@pytest.mark.parametrize(
    "options",
    [
        {"is_scene_static": False},
        {"keyframe_interval": 60},
        {"encoder_options": {"preset": "veryfast", "bf": "2"}},
        {"encoder_options": {"preset": "veryfast", "bf": "0", "intra-refresh": "1"}},
    ],
)
def test_frames_are_decoded_immediately_when_skipping_is_unsafe(tmp_path, options):
    output, all_frames = decode_scene(tmp_path, **options)
    assert len({id(frame) for *_, frame in output}) >= len(all_frames) - 2
    assert all(yielded_s == time_s for yielded_s, time_s, _ in output)
