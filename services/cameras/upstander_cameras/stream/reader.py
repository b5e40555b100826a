"""Step 1 of 5 from camera to alert: splits an RTSP stream into 2 s windows and detects motion.

Previous step: the camera sends packets over the connection that `connection.py` opens.
Next step: `../monitor.py` receives each window and queues it for scoring if it has motion.
"""

import itertools
from collections.abc import Iterator
from contextlib import closing

from av import VideoFrame
from av.container import InputContainer
from av.stream import Stream

from upstander_cameras.messages import CapturedWindow, StreamConfig
from upstander_cameras.stream.connection import open_stream
from upstander_cameras.stream.fault_detection import TOO_SLOW, FaultDetector
from upstander_cameras.stream.keyframe_decoder import KeyframeSkipDecoder
from upstander_cameras.stream.recording_writer import RecordingWriter
from upstander_cameras.stream.timing import LiveClock
from upstander_cameras.stream.window_encoding import TimedAudioPacket, encode_window
from upstander_cameras.stream.zones import mask_zones
from upstander_core.media.container import check_pixel_limit
from upstander_core.media.display_transform import DisplayTransform
from upstander_core.media.encoding import encode_jpeg
from upstander_core.media.enhancement import enhance_frames
from upstander_core.media.resampling import TimedFrame, resample_frames
from upstander_core.media.shots import SAMPLE_FPS, Frame, remove_repeated_frames
from upstander_core.media.windows import WINDOW_S
from upstander_core.schemas.errors import MediaError
from upstander_ml.proposals.motion.regions import find_motion

# Above this lag the reader fails, so that the monitor reconnects and the backlog is discarded.
MAX_LAG_S = 10.0
_SAMPLES_PER_WINDOW = round(WINDOW_S * SAMPLE_FPS)


def read_camera(config: StreamConfig) -> Iterator[CapturedWindow]:
    """Yield the camera's windows. This generator ends only by raising MediaError."""
    with open_stream(config) as container, closing(_StreamReader(container, config)) as reader:
        yield from reader.read_windows()


class _StreamReader:
    def __init__(self, container: InputContainer, config: StreamConfig) -> None:
        videos = [stream for stream in container.streams.video if stream.codec_context is not None]
        audios = [stream for stream in container.streams.audio if stream.codec_context is not None]
        if not videos:
            raise MediaError("no_video", "The stream contains no video that FFmpeg can decode.")
        self._container, self._config, self._video = container, config, videos[0]
        self._streams: list[Stream] = [videos[0], *audios[:1]]
        self._clock = LiveClock()
        self._decoder = KeyframeSkipDecoder(self._video.codec_context, self._are_frames_similar)
        self._transform = DisplayTransform(self._video)
        self._fault_detector = FaultDetector()
        self._recording_writer = RecordingWriter(self._streams, self._clock.to_unix_time)
        self._audio_packets: list[TimedAudioPacket] = []

    def read_windows(self) -> Iterator[CapturedWindow]:
        decoded_frames = self._decode_frames()
        start_s, first_frame = next(decoded_frames)
        decoded_frames = itertools.chain([(start_s, first_frame)], decoded_frames)
        samples = resample_frames(decoded_frames, self._transform, start_s, on_gap=lambda *_: None)
        while True:
            times_s, frames = zip(*itertools.islice(samples, _SAMPLES_PER_WINDOW), strict=True)
            yield self._build_window(times_s[0], remove_repeated_frames(filter(None, frames)))
            if self._clock.lag_s > MAX_LAG_S:
                raise MediaError("lagging", f"Decoding is over {MAX_LAG_S:g} s behind the camera.")

    def close(self) -> None:
        self._recording_writer.close()

    def _decode_frames(self) -> Iterator[TimedFrame]:
        """Yield video frames. Also buffer the audio, and copy all packets to the recording."""
        codec = self._video.codec_context
        codec.thread_count = 1
        has_decoded_frame = False
        for packet in self._container.demux(self._streams):
            if not packet.size:
                continue
            time_s = self._clock.timestamp_packet(packet)
            if packet.stream_index == self._video.index:
                for frame_time_s, frame in self._decoder.decode_packet(time_s, packet):
                    check_pixel_limit(frame.width, frame.height, self._config.limits)
                    has_decoded_frame = True
                    self._fault_detector.record_frame(frame)
                    yield frame_time_s, frame
            elif has_decoded_frame:
                self._audio_packets.append((time_s, packet))
            if codec.width:  # A recording file's header needs the frame size.
                self._recording_writer.write_packet(packet, time_s)
        raise MediaError("ended", "The camera ended the stream.")

    def _build_window(self, start_s: float, frames: list[Frame]) -> CapturedWindow:
        started_at = self._clock.to_unix_time(start_s)
        recording_chunks = self._recording_writer.drain_chunks()
        audio_packets = self._drain_audio_packets(start_s, start_s + WINDOW_S)
        if len(frames) < 2:
            return CapturedWindow(started_at, recording_chunks, fault=TOO_SLOW)
        rotation = self._config.rotation
        masked_frames = mask_zones(frames, self._config.ignore_zones)
        has_motion = _has_motion(masked_frames)
        self._decoder.is_scene_static = not has_motion
        return CapturedWindow(
            started_at,
            recording_chunks,
            fault=self._fault_detector.detect_fault(frames, has_motion),
            snapshot=encode_jpeg(frames[-1].rgb),
            clip=encode_window(start_s, masked_frames, audio_packets, rotation)
            if has_motion
            else None,
            has_audio=bool(audio_packets),
        )

    def _drain_audio_packets(self, start_s: float, end_s: float) -> list[TimedAudioPacket]:
        """Return the packets in [`start_s`, `end_s`), and keep only later ones in the buffer."""
        packets = self._audio_packets
        self._audio_packets = [(time_s, packet) for time_s, packet in packets if time_s >= end_s]
        return [(time_s, packet) for time_s, packet in packets if start_s <= time_s < end_s]

    def _are_frames_similar(self, previous: VideoFrame, current: VideoFrame) -> bool:
        frames = [Frame(0, self._transform(previous)), Frame(WINDOW_S, self._transform(current))]
        return not _has_motion(mask_zones(frames, self._config.ignore_zones))


def _has_motion(frames: list[Frame]) -> bool:
    return find_motion(enhance_frames(frames)) is not None
