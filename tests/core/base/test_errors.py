import pickle
from pathlib import Path

import pytest
from terrasift.core.base.errors import TerraSiftError, WriteError
from terrasift.core.timeseries.inputs import EmptySeriesError, MissingDateError


@pytest.mark.parametrize(
    "error",
    [
        TerraSiftError("A message."),
        WriteError(Path("a.tif"), "full"),
        MissingDateError("a.tif"),
        EmptySeriesError(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_pickling_preserves_error_type_message_and_attributes(error):
    restored = pickle.loads(pickle.dumps(error))
    assert type(restored) is type(error)
    assert str(restored) == str(error)
    assert vars(restored) == vars(error)
