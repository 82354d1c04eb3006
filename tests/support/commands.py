"""Calling the `prespec` command in this process."""

from dataclasses import dataclass

import pytest
from prespec.cli.main import main


@dataclass
class Done:
    status: int
    out: str
    err: str


@pytest.fixture
def prespec(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr("sys.argv", ["prespec", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Done(stopped.value.code or 0, *capsys.readouterr())

    return call
