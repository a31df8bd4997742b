"""What the encoder writes, read by Arrow's zstd and a plain reading of the specification."""

import numpy as np
import pyarrow as pa
import pytest
import zstandard

from gformat._container import codecs

BLOCK = codecs.COMPRESSED_BLOCK


def decode(stored, size, codec, width):
    data = pa.Codec("zstd").decompress(stored, size).to_pybytes()
    if codec != codecs.ZSTD:
        data = np.frombuffer(data, np.uint8).reshape(width, -1).T.tobytes()
    if codec == codecs.DELTA:
        data = np.frombuffer(data, f"<u{width}").cumsum(dtype=f"<u{width}").tobytes()
    return data


@pytest.mark.parametrize("level", [1, 3, 9, 22])
@pytest.mark.parametrize("width", [1, 2, 4, 8])
@pytest.mark.parametrize("codec", [codecs.ZSTD, codecs.SHUFFLE, codecs.DELTA])
def test_each_block_is_one_frame_that_holds_its_bytes(codec, width, level):
    for count in (1, 3, BLOCK // width, BLOCK // width + 1):
        plain = np.random.default_rng(count).integers(0, 3000, count).cumsum().astype(f"<u{width}").view(np.uint8)
        expected = [plain[start : start + BLOCK].tobytes() for start in range(0, len(plain), BLOCK)]
        for stored, block in zip(codec.encode(plain, width, level), expected, strict=True):
            assert decode(stored, len(block), codec, width) == block
            assert len(codecs.decompress(stored, len(block))) == len(block)


def test_a_code_for_each_plane_beats_one_for_all():
    values = np.random.default_rng(0).standard_normal(BLOCK // 4).astype(np.float32).view(np.uint8)
    (stored,) = codecs.SHUFFLE.encode(values, 4, 3)
    assert len(stored) < 0.97 * len(zstandard.compress(values.reshape(-1, 4).T.tobytes(), 3))
