import pytest

from oneprior.search.linear import walk


@pytest.fixture(params=["numpy", "compiled"])
def kernel(request, monkeypatch):
    """Both ways of running the kernel, in pieces so small that little problems cross every seam."""
    monkeypatch.setattr(walk, "COMPILE_ABOVE", 0 if request.param == "compiled" else 2**17)
    for name, value in {
        "TASK_LEAVES": 24,
        "CALL_LEAVES": 40,
        "GROUP_LEAVES": 24,
        "NUMPY_LEAVES": 13,
        "TAIL_LEVELS": 3,
    }.items():
        monkeypatch.setattr(walk, name, value)
