"""Examples in docstrings and in the manual read files relative to the project's root."""

import pytest


@pytest.fixture(autouse=True)
def _at_root(request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
