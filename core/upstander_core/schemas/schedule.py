"""Weekly schedules in the site's local time."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import Field

from upstander_core.schemas.fields import ForbidExtraModel

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_DAYS: tuple[Day, ...] = get_args(Day)
_MINUTES_PER_DAY = 24 * 60
_MINUTES_PER_WEEK = 7 * _MINUTES_PER_DAY

ClockTime = Annotated[str, Field(pattern=r"^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$")]


class Hours(ForbidExtraModel):
    """A period that starts on each of `days`. If `end` <= `start`, it ends on the next day."""

    days: tuple[Day, ...] = Field(_DAYS, max_length=7)
    start: ClockTime = "00:00"
    end: ClockTime = "24:00"

    def list_minute_ranges(self) -> list[range]:
        """List the periods in minutes since Monday 00:00. Sunday's may overrun the week."""
        start_minute = _parse_minute_of_day(self.start)
        end_minute = _parse_minute_of_day(self.end)
        duration = (end_minute - start_minute) % _MINUTES_PER_DAY or _MINUTES_PER_DAY
        range_starts = (_DAYS.index(day) * _MINUTES_PER_DAY + start_minute for day in self.days)
        return [range(start, start + duration) for start in range_starts]


Schedule = Annotated[tuple[Hours, ...], Field(max_length=50)]


def is_within_schedule(schedule: Sequence[Hours] | None, local_time: datetime) -> bool:
    """Return whether `schedule` includes `local_time`. None includes all times."""
    minute = local_time.weekday() * _MINUTES_PER_DAY + local_time.hour * 60 + local_time.minute
    return schedule is None or any(
        minute in minute_range or minute + _MINUTES_PER_WEEK in minute_range
        for hours in schedule
        for minute_range in hours.list_minute_ranges()
    )


def compute_mean_day_length_s(schedule: Sequence[Hours] | None) -> float:
    """Return the scheduled seconds per day, averaged over the days on which a period starts."""
    periods = [Hours()] if schedule is None else schedule
    scheduled_minutes = {
        minute % _MINUTES_PER_WEEK
        for hours in periods
        for minute_range in hours.list_minute_ranges()
        for minute in minute_range
    }
    day_count = len({day for hours in periods for day in hours.days})
    return 60 * len(scheduled_minutes) / max(1, day_count)


def _parse_minute_of_day(clock_time: str) -> int:
    hour, minute = clock_time.split(":")
    return 60 * int(hour) + int(minute)
