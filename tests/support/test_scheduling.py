"""The assignment of tests to xdist groups."""

from tests.support import scheduling

TEST_FUNCTION = "def test_example(): pass"


def test_groups_follow_imports_and_full_paths(pytester):
    pytester.makepyfile(
        **{
            "first/test_same_name": TEST_FUNCTION,
            "second/test_same_name": TEST_FUNCTION,
            "test_cluster": f"from tests.support.cluster import Cluster\n{TEST_FUNCTION}",
            "test_stream": f"from tests.support.rtsp import Publisher as Camera\n{TEST_FUNCTION}",
            "live/conftest": "from tests.support.rtsp import Publisher",
            "live/test_fixture_user": TEST_FUNCTION,
        }
    )
    recorder = pytester.inline_run(
        "--collect-only", "--import-mode=importlib", plugins=[scheduling]
    )
    groups = {
        item.nodeid.partition("::")[0]: item.get_closest_marker("xdist_group").args[0]
        for item in recorder.getcall("pytest_collection_finish").session.items
    }
    assert groups == {
        "first/test_same_name.py": "first/test_same_name.py",
        "second/test_same_name.py": "second/test_same_name.py",
        "test_cluster.py": scheduling.SERIAL_GROUP,
        "test_stream.py": scheduling.SERIAL_GROUP,
        "live/test_fixture_user.py": scheduling.SERIAL_GROUP,
    }
