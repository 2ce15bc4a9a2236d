"""The title, author and organisation of reports, and their defaults in the user's QGIS profile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.core import QgsSettings

from ..core.specifications.common import REPORT_METADATA

if TYPE_CHECKING:
    from .parameter_values import ParameterValues


def read_default(parameter_id: str) -> str:
    """Return the stored default of a parameter of REPORT_METADATA, or "" if there is none."""
    return QgsSettings().value(_get_settings_key(parameter_id), "", str)


def store_default(parameter_id: str, text: str) -> None:
    """Store the default of a parameter of REPORT_METADATA."""
    QgsSettings().setValue(_get_settings_key(parameter_id), text.strip())


def read_report_metadata(values: ParameterValues) -> dict[str, str]:
    """Return the value of each parameter of REPORT_METADATA, or else its default, by the field name of `Run`."""
    return {
        parameter.id.lower(): values.read_if_declared(parameter.id) or read_default(parameter.id)
        for parameter in REPORT_METADATA
    }


def _get_settings_key(parameter_id: str) -> str:
    return f"terrasift/report/{parameter_id.lower()}"
