"""Blocks webhook requests to private addresses that are not in `UPSTANDER_WEBHOOK_ALLOW`."""

from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

import requests
from AntiSSRF import AntiSSRFError, AntiSSRFPolicy, PolicyConfigOptions
from AntiSSRF._antissrf_agent import _AntiSSRFAdapter
from pydantic import IPvAnyNetwork

AddressRefusedError = AntiSSRFError
REFUSAL_MESSAGE = "The address is private or reserved. Add its network to UPSTANDER_WEBHOOK_ALLOW."


class GuardedAdapter(_AntiSSRFAdapter):  # type: ignore[misc]
    """Resolves a host, checks every address, and connects to one that it checked.

    It is used without a `requests.Session`, so it follows no redirects, and ignores the proxy
    variables and .netrc.
    """

    def __init__(self, allowed_networks: Iterable[IPvAnyNetwork]) -> None:
        policy = AntiSSRFPolicy(PolicyConfigOptions.EXTERNAL_ONLY_LATEST)
        policy.allow_plain_text_http = True
        policy.add_xff_header = False
        for network in allowed_networks:
            policy.add_allowed_addresses([str(network)])
        super().__init__(policy)

    def add_headers(self, request: requests.PreparedRequest, **_: object) -> None:
        # The Host header that AntiSSRF sets omits the port.
        request.headers["Host"] = urlsplit(str(request.url)).netloc

    def check_url(self, url: str) -> None:
        """Raise `AddressRefusedError` if `url` is blocked, without connecting to it.

        A host name that does not resolve yet is accepted.
        """
        with suppress(OSError):
            self.build_connection_pool_key_attributes(requests.Request("POST", url).prepare(), True)
