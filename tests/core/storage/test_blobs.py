import io
import random
import uuid

import pytest

from upstander import Settings, SetupError
from upstander_core.storage.blobs import open_blob_store


def test_blob_supports_random_access(backend):
    rng, name = random.Random(0), uuid.uuid4().hex
    original = io.BytesIO(rng.randbytes(11_000_000))
    backend.blobs.put_blob(name, original)
    with backend.blobs.get_blob(name).open("rb") as stored:
        assert stored.seek(0, io.SEEK_END) == 11_000_000
        for position in (0, 10_999_999, 11_000_000, *rng.sample(range(11_000_000), 20)):
            length = rng.choice([1, 32_768, 3_000_000])
            assert stored.seek(position) == original.seek(position)
            assert stored.read(length) == original.read(length)


def test_missing_blob_is_not_a_store_failure(backend):
    name = uuid.uuid4().hex
    backend.blobs.delete_blob(name)
    assert backend.blobs.get_health_error() is None
    with pytest.raises(FileNotFoundError):
        backend.blobs.get_blob(name).open("rb")


def test_missing_bucket_is_a_health_error(s3):
    assert "NoSuchBucket" in open_blob_store(Settings(blob_url="s3://mistyped")).get_health_error()


def test_file_url_selects_a_directory(tmp_path):
    (directory := tmp_path / "Flur Süd #1").mkdir()
    open_blob_store(Settings(blob_url=directory.as_uri())).put_blob("a" * 32, io.BytesIO(b"clip"))
    assert (directory / "clips" / ("a" * 32)).read_bytes() == b"clip"


@pytest.mark.parametrize("url", ["file:///no/such/directory", "file://tmp", "/tmp", "ftp://x/y"])
def test_invalid_blob_url_is_rejected(url):
    with pytest.raises(SetupError, match="UPSTANDER_BLOB_URL"):
        open_blob_store(Settings(blob_url=url))
