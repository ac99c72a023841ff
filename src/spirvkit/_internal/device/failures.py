"""Why a job gave no outcome."""

from spirvkit._internal.base.errors import VerifyError


class CannotRunError(VerifyError):
    """This shader cannot be run on this device, whatever the data."""


class RejectedError(CannotRunError):
    """The driver or the WebGPU front end refused the shader."""


class DriverFailedError(VerifyError):
    """The driver hung or crashed, perhaps only on this data."""


class TimedOutError(DriverFailedError):
    """The driver was still at work when its time was up."""


class InterfaceChangedError(Exception):
    """A host that suits the first module would not suit the second."""
