"""Notification channels, and the routing of an incident's notifications to them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import Field, SecretStr

from upstander_core.schemas.fields import ForbidExtraModel, Label, check_unique_names
from upstander_core.schemas.schedule import Schedule, is_within_schedule


class ChannelRules(ForbidExtraModel):
    name: str = Field(pattern=r"^[\w-]{1,64}$")
    groups: tuple[Label, ...] | None = None
    hours: Schedule | None = None
    escalate_to: str | None = None
    escalate_after_s: float = Field(120, gt=0, le=86400)
    faults: bool = False

    def includes_group(self, group: str | None) -> bool:
        return self.groups is None or group in self.groups


class Channel(ChannelRules):
    urls: tuple[SecretStr, ...] = Field(min_length=1)

    @property
    def recipients(self) -> dict[str, str]:
        """The Apprise URLs by digest. URLs contain secrets, so the outbox stores the digest."""
        urls = (url.get_secret_value() for url in self.urls)
        return {hashlib.sha256(url.encode()).hexdigest()[:16]: url for url in urls}


@dataclass(frozen=True, slots=True)
class Route:
    """A channel to notify after `delay_s`. A positive delay marks an escalation."""

    channel: Channel
    delay_s: float = 0.0


def validate_channels(channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
    names = [channel.name for channel in channels]
    check_unique_names(names, "channels")
    for channel in channels:
        if channel.escalate_to not in (None, *set(names) - {channel.name}):
            raise ValueError(
                f"channel {channel.name!r} has escalate_to={channel.escalate_to!r},"
                " but no other channel has that name"
            )
    return channels


def build_incident_routes(
    channels: Sequence[Channel], group: str | None, local_time: datetime
) -> list[Route]:
    """Return the routes in order of delay: immediate notifications, then escalations."""
    escalation_targets = {channel.escalate_to for channel in channels}
    initial_channels = (
        channel
        for channel in channels
        if channel.includes_group(group) and is_within_schedule(channel.hours, local_time)
        # An escalation target without its own `groups` or `hours` receives only escalations.
        if channel.name not in escalation_targets or (channel.groups, channel.hours) != (None, None)
    )
    channels_by_name = {channel.name: channel for channel in channels}
    routes = (
        route
        for channel in initial_channels
        for route in _follow_escalations(channel, channels_by_name)
    )
    return sorted(routes, key=lambda route: route.delay_s)


def _follow_escalations(
    initial_channel: Channel, channels_by_name: dict[str, Channel]
) -> Iterator[Route]:
    """Yield a route for each channel of an `escalate_to` chain, stopping at a cycle."""
    channel: Channel | None = initial_channel
    delay_s, unvisited = 0.0, channels_by_name.copy()
    while channel and unvisited.pop(channel.name, None):
        yield Route(channel, delay_s)
        delay_s += channel.escalate_after_s
        channel = unvisited.get(channel.escalate_to or "")
