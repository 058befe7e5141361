import gzip

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, compressed if the name ends in .gz."""

    def write(content, name="calls.vcf"):
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write
