"""Tell Schemathesis which schema-valid requests the gateway is right to reject."""

import re

import schemathesis
from schemathesis.openapi.checks import RejectedPositiveData

# JSON Schema cannot express these rules. They depend on earlier requests, on the settings or on
# another field, or they need a URL parser.
_EXPECTED_REJECTIONS = re.compile(
    "idempotency_key_reused|address_not_allowed|must be after start_s"
    # Schemathesis also submits camera URLs as webhook URLs.
    "|a camera's address|URL scheme should be 'http'"
)


@schemathesis.hook
def filter_failure(context, failure, case, response):
    return not (
        isinstance(failure, RejectedPositiveData) and _EXPECTED_REJECTIONS.search(response.text)
    )
