from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from upstander import Settings
from upstander_core.schemas.schedule import Hours, compute_mean_day_length_s, is_within_schedule

MONDAY = datetime(2027, 1, 4, tzinfo=UTC)


@pytest.mark.parametrize(
    ("hours", "offset_h", "expected"),
    [
        ({"days": ["mon"], "start": "7:30", "end": "16:00"}, 7.5, True),
        ({"days": ["mon"], "start": "07:30", "end": "16:00"}, 16, False),
        ({"days": ["mon"], "start": "07:30", "end": "16:00"}, 24 + 9, False),
        ({"days": ["sun"], "start": "22:00", "end": "06:00"}, 5, True),
        ({"days": ["mon"], "start": "22:00", "end": "06:00"}, 5, False),
        ({"days": ["mon"]}, 23.99, True),
    ],
)
def test_schedule_membership(hours, offset_h, expected):
    assert is_within_schedule([Hours(**hours)], MONDAY + timedelta(hours=offset_h)) == expected


def test_schedule_follows_daylight_saving_time():
    settings, hours = Settings(timezone="Europe/Berlin"), [Hours(start="08:00", end="09:00")]
    winter, summer = (datetime(2027, month, 5, 6, 30, tzinfo=UTC).timestamp() for month in (1, 7))
    assert not is_within_schedule(hours, settings.to_local_time(winter))
    assert is_within_schedule(hours, settings.to_local_time(summer))


clock_times = st.integers(0, 24).map("{}:00".format)
day_lists = st.lists(st.sampled_from(["mon", "wed", "sat", "sun"]), min_size=1, max_size=3)


@hypothesis_settings(max_examples=30)
@given(st.lists(st.builds(Hours, days=day_lists, start=clock_times, end=clock_times), max_size=3))
def test_mean_day_length_matches_scheduled_hours(schedule):
    scheduled_h = sum(
        is_within_schedule(schedule, MONDAY + timedelta(hours=hour)) for hour in range(168)
    )
    days = {day for hours in schedule for day in hours.days}
    assert compute_mean_day_length_s(schedule) * len(days) == pytest.approx(3600 * scheduled_h)
