"""Scores how well records match.

>>> first, second = encode([["MARTHA", "DIXON"]]), encode([["MARHTA", "DICKSONX"]])
>>> score, similarities = compare_score(first, second, kr.asarray([0.4, 0.6]))
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import kernelry as kr

PLUGIN = Path(__file__).with_name("librecord_linkage.so")

kr.load_plugin(PLUGIN)
compare_score = kr.find_operator("record_linkage.compare_score")


def encode(records: Sequence[Sequence[str]], device: kr.Device | str | None = None) -> kr.Tensor:
    """The texts' code points, as [records, fields, length] padded with zeros."""
    return kr.asarray(np.array(records, str)[..., None].view(np.int32), device=device)
