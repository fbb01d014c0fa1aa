import numpy as np
import pytest


@pytest.fixture
def random():
    generator = np.random.default_rng(1)
    return lambda *shape, dtype=np.float32: generator.uniform(-1, 1, shape).astype(dtype)


@pytest.fixture
def softmax():
    def reference(x):
        powers = np.exp(x - x.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True)

    return reference


@pytest.fixture(autouse=True)
def own_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("EGISEL_STRICT", raising=False)
