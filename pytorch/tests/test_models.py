"""Small models of real architectures, unchanged and in strict mode, against the CPU."""

import copy

import pytest
import timm
import torch
import torch.nn.functional as F
import transformers as hf
from comparing import assert_same, moved

WIDTHS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
TOKENS = {"vocab_size": 100, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
WHISPER = {
    "d_model": 32,
    "num_mel_bins": 8,
    "max_source_positions": 12,
    "decoder_start_token_id": 1,
    "begin_suppress_tokens": None,
} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 48}.items()
}


def text():
    tokens = torch.randint(3, 100, (3, 11))
    return {
        "input_ids": tokens,
        "attention_mask": (torch.arange(11) >= torch.tensor([[0], [3], [0]])).long(),
        "labels": tokens,
    }


def images():
    return {"pixel_values": torch.randn(4, 3, 64, 64), "labels": torch.randint(2, (4,))}


class Classifier(torch.nn.Module):
    def __init__(self, name, **options):
        super().__init__()
        self.model = timm.create_model(name, num_classes=2, **options)

    def forward(self, pixel_values, labels):
        return {"loss": F.cross_entropy(self.model(pixel_values), labels)}


MODELS = {
    "resnet": (
        lambda: hf.ResNetForImageClassification(
            hf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 2])
        ),
        images,
    ),
    "vit": (lambda: hf.ViTForImageClassification(hf.ViTConfig(image_size=64, **WIDTHS)), images),
    "bert": (
        lambda: hf.BertForMaskedLM(
            hf.BertConfig(hidden_dropout_prob=0, attention_probs_dropout_prob=0, **WIDTHS, **TOKENS)
        ),
        text,
    ),
    "gpt2": (
        lambda: hf.GPT2LMHeadModel(
            hf.GPT2Config(n_embd=32, n_layer=2, n_head=4, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, **TOKENS)
        ),
        text,
    ),
    "llama": (lambda: hf.LlamaForCausalLM(hf.LlamaConfig(num_key_value_heads=2, **WIDTHS, **TOKENS)), text),
    "whisper": (
        lambda: hf.WhisperForConditionalGeneration(hf.WhisperConfig(**WHISPER, **TOKENS)),
        lambda: {"input_features": torch.randn(3, 8, 24), "labels": text()["labels"]},
    ),
    "t5": (
        lambda: hf.T5ForConditionalGeneration(
            hf.T5Config(
                d_model=32,
                d_kv=8,
                d_ff=48,
                num_layers=1,
                num_heads=4,
                dropout_rate=0,
                decoder_start_token_id=1,
                **TOKENS,
            )
        ),
        text,
    ),
    "mixtral": (
        lambda: hf.MixtralForCausalLM(
            hf.MixtralConfig(num_key_value_heads=2, num_local_experts=4, **WIDTHS, **TOKENS)
        ),
        text,
    ),
    "mamba": (
        lambda: hf.MambaForCausalLM(
            hf.MambaConfig(hidden_size=16, state_size=4, num_hidden_layers=1, **TOKENS)
        ),
        text,
    ),
    "timm_resnet": (lambda: Classifier("test_resnet"), images),
    "timm_vit": (lambda: Classifier("test_vit", img_size=64), images),
    "timm_convnext": (lambda: Classifier("test_convnext"), images),
    "timm_efficientnet": (
        lambda: Classifier("test_efficientnet").to(memory_format=torch.channels_last),
        images,
    ),
    "timm_swin": (
        lambda: Classifier(
            "swin_tiny_patch4_window7_224",
            img_size=64,
            window_size=4,
            embed_dim=12,
            depths=(2, 1),
            num_heads=(2, 2),
            drop_path_rate=0,
        ),
        images,
    ),
}


def losses(model, forward, batch, steps):
    optimizer, found = torch.optim.SGD(model.parameters(), 0.02, momentum=0.9), []
    for _ in range(steps):
        optimizer.zero_grad()
        found.append(forward(**batch)["loss"])
        found[-1].backward()
        optimizer.step()
    return torch.stack(found)


@pytest.mark.parametrize("name", MODELS)
def test_trains_and_generates_as_on_the_cpu(name, device, is_sampled):
    if is_sampled and name != "llama":
        pytest.skip("--all runs it")
    model, batch = (make() for make in MODELS[name])
    ours = copy.deepcopy(model).to(device)
    expected = losses(model, model, batch, 3)
    assert_same(losses(ours, ours, moved(batch, device), 3), expected)
    assert abs(expected[-1] / expected[0] - 1) > 1e-3
    if isinstance(model, hf.GenerationMixin):
        del batch["labels"]
        for options in {}, {"num_beams": 2, "repetition_penalty": 1.3}:
            tokens = model.eval().generate(**batch, max_new_tokens=6, **options)
            assert_same(ours.eval().generate(**moved(batch, device), max_new_tokens=6, **options), tokens)


@pytest.mark.parametrize("name", MODELS)
def test_trains_compiled(name, device, is_sampled, request):
    if is_sampled or not (request.config.getoption("all") or name in ("llama", "resnet")):
        pytest.skip("--all runs it")
    torch.compiler.reset()
    model, batch = (make() for make in MODELS[name])
    ours = copy.deepcopy(model).to(device)
    assert_same(
        losses(ours, torch.compile(ours, backend="kernelry"), moved(batch, device), 5),
        losses(model, model, batch, 5),
    )


@pytest.mark.parametrize("name", ["llama", "gpt2", "timm_efficientnet"])
def test_trains_under_autocast(name, device, is_sampled):
    if is_sampled:
        pytest.skip("--all runs it")
    model, batch = (make() for make in MODELS[name])
    ours = copy.deepcopy(model).to(device)
    found = losses(ours, torch.autocast("kernelry", torch.bfloat16)(ours.forward), moved(batch, device), 2)
    assert_same(found.bfloat16(), losses(model, model, batch, 2).bfloat16())
