import math
import pickle
from dataclasses import fields, is_dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st
from safetensors.numpy import save

from upstander import Settings
from upstander_core.schemas.messages import Failure, Interval, Plan, SeekPoint, Span
from upstander_ml.encoders.checkpoint import Checkpoint
from upstander_ml.inference.pipeline import ClipFeatures
from upstander_ml.proposals.observations import Observation, Proposal, SpanFeatures
from upstander_ml.training import feature_cache
from upstander_ml.training.feature_cache import FeatureCache

CHECKPOINT = Checkpoint("maker/model", "revision", "sha256")
FEATURES = ClipFeatures(
    Plan(2.0),
    {"video": [SpanFeatures((Observation(Interval(0.0, 2.0), (Proposal(np.arange(3.0)),)),))]},
)


def generate_tuples(elements):
    return st.lists(elements, max_size=3).map(tuple)


FLOATS = st.floats(allow_nan=False)
INTERVALS = st.builds(Interval, FLOATS, FLOATS)
FAILURES = st.none() | st.builds(Failure)
SEEK_POINTS = st.builds(
    SeekPoint, st.integers(), FLOATS, FLOATS, FLOATS, *[st.none() | st.integers()] * 2
)
SPANS = generate_tuples(st.builds(Span, FLOATS, FLOATS, st.integers(), SEEK_POINTS, FLOATS))
PLANS = st.builds(
    Plan, FLOATS, SPANS, SPANS, generate_tuples(INTERVALS), FLOATS, FAILURES, st.integers()
)
ARRAYS = numpy_st.arrays(
    st.sampled_from([np.uint8, np.float32, np.float64]),
    numpy_st.array_shapes(max_dims=4, min_side=0, max_side=3),
)
# A transposed array is not contiguous.
PROPOSALS = st.builds(Proposal, ARRAYS | ARRAYS.map(np.transpose), generate_tuples(FLOATS))
WINDOWS = st.builds(Observation, INTERVALS, generate_tuples(PROPOSALS), st.booleans())
SPAN_FEATURES = st.builds(
    SpanFeatures, generate_tuples(WINDOWS), generate_tuples(INTERVALS), FAILURES
)
CLIP_FEATURES = st.builds(
    ClipFeatures,
    PLANS,
    st.dictionaries(st.sampled_from(["video", "audio"]), st.lists(SPAN_FEATURES, max_size=2)),
)


def get_entry(
    directory,
    clip_sha256="clip",
    name="detector-1",
    checkpoint=CHECKPOINT,
    precision="int8",
    augmented=False,
    **settings,
):
    detector = SimpleNamespace(name=name, checkpoint=checkpoint, get_precision=lambda _: precision)
    cache = FeatureCache(directory, {"video": detector}, augmented, Settings(**settings))
    return cache.get_entry(clip_sha256)


def to_comparable(value):
    """Convert `value` so that == compares types, and the dtype, shape and bytes of arrays."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if is_dataclass(value):
        return type(value), [to_comparable(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, dict):
        return {key: to_comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), [to_comparable(item) for item in value]
    return type(value), value


@pytest.fixture
def entry(tmp_path):
    entry = get_entry(tmp_path)
    entry.store_features(FEATURES)
    return entry


@given(CLIP_FEATURES)
def test_features_round_trip(tmp_path_factory, features):
    entry = get_entry(tmp_path_factory.getbasetemp() / "round_trip")
    entry.store_features(features)
    assert to_comparable(entry.load_features()) == to_comparable(features)


def test_numpy_scalars_are_stored_as_python_values(entry):
    window = Observation(Interval(np.float32(0.5), math.inf), (), np.True_)
    entry.store_features(ClipFeatures(Plan(), {"audio": [SpanFeatures((window,))]}))
    assert entry.load_features().spans["audio"][0].windows == (window,)


@pytest.mark.parametrize(
    "change",
    [
        {"clip_sha256": "other clip"},
        {"name": "detector-2"},
        {"checkpoint": replace(CHECKPOINT, revision="other revision")},
        {"precision": "float16"},
        {"augmented": True},
        {"max_duration_s": 60},
    ],
    ids=lambda change: next(iter(change)),
)
def test_different_key_is_cache_miss(tmp_path, entry, change):
    get_entry(tmp_path, **change).store_features(ClipFeatures(Plan(), {}))
    assert to_comparable(entry.load_features()) == to_comparable(FEATURES)
    other_entry = get_entry(tmp_path, **change)
    entry.path.replace(other_entry.path)
    assert other_entry.load_features() is None


def test_new_format_version_is_cache_miss(tmp_path, entry, monkeypatch):
    monkeypatch.setattr(feature_cache, "FORMAT_VERSION", feature_cache.FORMAT_VERSION + 1)
    assert get_entry(tmp_path).load_features() is None


def test_unrelated_setting_is_cache_hit(tmp_path, entry):
    assert get_entry(tmp_path, decode_timeout_s=5).load_features() is not None


def test_corrupted_or_truncated_entry_is_cache_miss(entry):
    content = entry.path.read_bytes()
    for index, byte in enumerate(content):
        corrupted = content[:index] + bytes([byte ^ 1]) + content[index + 1 :]
        for damaged_content in (corrupted, content[:index]):
            entry.path.write_bytes(damaged_content)
            assert entry.load_features() is None, damaged_content


@pytest.mark.parametrize(
    "content", [pickle.dumps(FEATURES), save({"0": np.zeros(1)})], ids=["pickle", "safetensors"]
)
def test_foreign_file_is_cache_miss(entry, content, caplog):
    entry.path.write_bytes(content)
    assert entry.load_features() is None
    assert str(entry.path) in caplog.text
