"""The request body of a partial update to a camera."""

from pydantic import ValidationError

from upstander_core.schemas.camera import Address, CameraDefinition, CameraOptions
from upstander_core.schemas.camera_address import redact_camera_url
from upstander_core.schemas.fields import Name
from upstander_gateway.dependencies import Omitted
from upstander_gateway.problems import ProblemError


class CameraChange(CameraOptions):
    """A partial update. An omitted field keeps its current value."""

    name: Name | Omitted = None
    url: Address | Omitted = None

    def merge_into(self, camera: CameraDefinition) -> CameraDefinition:
        """Return a validated copy of `camera` with the fields of this update."""
        changed_fields = self.model_dump(exclude_unset=True)
        # The console's form submits the redacted URL that it displayed, which lacks the password.
        if self.url == redact_camera_url(camera.url):
            del changed_fields["url"]
        try:
            return CameraDefinition.model_validate(camera.model_dump() | changed_fields)
        except ValidationError as error:
            field_error = error.errors()[0]
            detail = f"body.{field_error['loc'][0]}: {field_error['msg']}"
            raise ProblemError(422, "invalid_request", detail) from None
