"""Opens an untrusted file with FFmpeg, and prevents FFmpeg from reading any other file or URL."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import av
from av.container import InputContainer

from upstander_core.media.clip import Clip
from upstander_core.schemas.errors import MediaError
from upstander_core.schemas.limits import Limits

# Self-contained formats only. Playlists (concat, hls, dash) refer to other files and URLs.
_ALLOWED_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,live_flv,asf,ogg,mxf,nut,dv,wtv,rm,gif,ivf,yuv4mpegpipe,"
    "dhav,hxvs,ifv,mxg,mpjpeg,mjpeg,jpeg_pipe,h264,hevc,vvc,obu,av1,m4v,mpegvideo,h263,vc1,"
    "wav,w64,mp3,aac,flac,ac3,eac3,amr,aiff,au,caf"
)
_IMAGE_SIGNATURES = (b"\x89PNG", b"BM", b"II*\0", b"MM\0*")


class _UnnamedFile:
    """A file wrapper without a name, so that FFmpeg detects the format from the content only."""

    def __init__(self, file: IO[bytes], size_bytes: int) -> None:
        self._file, self._size_bytes = file, size_bytes
        self.read, self.tell = file.read, file.tell

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        # A corrupt index can request any offset. FFmpeg recovers from a result of -1, whereas an
        # exception would abort reading.
        target = offset + (0, self._file.tell(), self._size_bytes)[whence]
        return self._file.seek(min(target, self._size_bytes)) if target >= 0 else -1


@contextmanager
def open_container(clip: Clip) -> Iterator[InputContainer]:
    """Open `clip` for demuxing. Raise MediaError if it is unreadable, too large or not media."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(clip.file.open("rb"))
            size_bytes = file.seek(0, os.SEEK_END)
        except OSError as error:
            reason = error.strerror or type(error).__name__
            raise MediaError("unreadable_file", f"The file cannot be read: {reason}.") from error
        _check_size_limit(size_bytes, clip.limits)
        file.seek(0)
        try:
            container = av.open(
                _UnnamedFile(file, size_bytes),
                "r",
                container_options={
                    "format_whitelist": _ALLOWED_FORMATS,
                    "protocol_whitelist": "none",
                },
                metadata_errors="replace",
            )
        except av.FFmpegError as error:
            file.seek(0)
            raise _build_format_error(bytes(file.read(64))) from error
        yield stack.enter_context(container)


def check_pixel_limit(width: int, height: int, limits: Limits) -> None:
    if width * height > limits.pixels:
        raise MediaError(
            "too_many_pixels",
            f"The frame size is {width} x {height}, over the limit of {limits.pixels:,} pixels.",
        )


def _check_size_limit(size_bytes: int, limits: Limits) -> None:
    if size_bytes == 0:
        raise MediaError("empty_file", "The file is empty.")
    if size_bytes > limits.size_bytes:
        raise MediaError(
            "too_large",
            f"The file has {size_bytes:,} bytes, over the limit of {limits.size_bytes:,} bytes.",
        )


def _build_format_error(header: bytes) -> MediaError:
    """Identify a file that FFmpeg could not open from its first bytes."""
    if header[4:8] == b"ftyp":
        return MediaError(
            "damaged_file",
            "The MP4 file's index is missing or damaged: the file was probably truncated.",
        )
    if header.startswith((b"ffconcat", b"#EXTM3U")):
        file_type = "a playlist that refers to other files"
    elif header.lstrip().startswith(b"<"):
        file_type = "a web page or XML text"
    elif header.startswith(_IMAGE_SIGNATURES) or header[8:12] == b"WEBP":
        file_type = "a still image"
    else:
        return MediaError("not_media", "The file is in no known video or audio format.")
    return MediaError("not_media", f"The file is {file_type}, not a recording.")
