import pytest

pytest.register_assert_rewrite(f"{__package__}.sample")


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and gives its path."""
    from .sample import write

    return lambda content, name="scores.csv": write(tmp_path / name, content)
