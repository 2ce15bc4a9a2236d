import json
import subprocess
import sys

from terrasift.core.base.shell import quote_argument

ARGUMENTS = [
    "CLUSTERS=4",
    r"INPUT=C:\maps\scene.tif",
    "OUTPUT_FOLDER=C:\\José's 沙漠 maps\\",
    "INPUT=a.gpkg|layername=R&D <2020>",
    "INPUT=a%20b%20c.tif",
    "TITLE=50 % of $PATH ^",
    'INPUT=NETCDF:"C:\\a b.nc":ndvi',
    "",
]


def test_shell_passes_quoted_arguments_unchanged(tmp_path):
    (tmp_path / "echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    command = " ".join(map(quote_argument, [sys.executable, "echo.py", *ARGUMENTS]))

    assert json.loads(subprocess.check_output(command, shell=True, cwd=tmp_path)) == ARGUMENTS
