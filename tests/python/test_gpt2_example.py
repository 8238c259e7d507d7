import runpy
from pathlib import Path

import pytest
import torch

MODEL = "distilbert/distilgpt2"
# Its continuation does not fall into repeating one token.
PROMPT = "Once upon a time"


@pytest.fixture(scope="module")
def reference():
    """The prompt's tokens, and the 20 that the transformers library adds."""
    transformers = pytest.importorskip("transformers")
    try:
        prompt = transformers.AutoTokenizer.from_pretrained(MODEL)(PROMPT).input_ids
        model = transformers.AutoModelForCausalLM.from_pretrained(MODEL)
    except OSError as error:
        pytest.skip(f"{MODEL} cannot be had: {error}")
    tokens = model.generate(torch.tensor([prompt]), max_new_tokens=20, do_sample=False)
    return prompt, tokens[0, len(prompt) :].tolist()


def test_greedy_tokens_are_those_of_transformers(reference, device):
    prompt, expected = reference
    assert len(expected) == 20 and len(set(expected)) > 10
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/gpt2/gpt2.py"))
    assert list(example["Gpt2"](MODEL, device).generate(prompt, 20)) == expected
