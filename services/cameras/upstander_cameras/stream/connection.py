"""Opens an RTSP stream, allowing no other protocol, and translates FFmpeg's errors."""

from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer

from upstander_cameras.messages import StreamConfig
from upstander_core.schemas.errors import MediaError

READ_TIMEOUT_S = 5.0
OPEN_TIMEOUT_S = 10.0


@contextmanager
def open_stream(config: StreamConfig) -> Iterator[InputContainer]:
    options = {
        # UDP loses packets under load, and the decoding artefacts are detected as motion.
        "rtsp_transport": "tcp",
        "protocol_whitelist": "tcp,tls",
        # If audio is disabled, it is not requested from the camera.
        "allowed_media_types": "video+audio" if config.audio_enabled else "video",
        "analyzeduration": "1000000",
        "fpsprobesize": "0",
    }
    try:
        with av.open(
            config.url,
            "r",
            "rtsp",
            container_options=options,
            timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S),
            metadata_errors="replace",
        ) as container:
            yield container
    except av.FFmpegError as error:
        # FFmpeg's message contains the URL, including the password.
        raise _translate_ffmpeg_error(error) from None


def _translate_ffmpeg_error(error: av.FFmpegError) -> MediaError:
    match error:
        case av.HTTPUnauthorizedError() | av.HTTPForbiddenError():
            return MediaError("unauthorized", "The camera rejected the user name or password.")
        case av.HTTPNotFoundError():
            return MediaError("not_found", "The camera has no stream at the path in its URL.")
        case av.ExitError():
            return MediaError(
                "silent", "The camera timed out: it does not respond or sends no data."
            )
        case av.InvalidDataError():
            return MediaError("bad_stream", "The port is open, but does not serve an RTSP stream.")
        case OSError():
            return MediaError("unreachable", f"The camera cannot be reached: {error.strerror}.")
    return MediaError("bad_stream", f"The stream cannot be read: {error.strerror}.")
