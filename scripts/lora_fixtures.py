"""Write PyTorch's side of tests/fixtures/lora: gradients of adapters, and peft's scores for the stored folder."""

from __future__ import annotations

import json
import math
from typing import Any

import peft
import sentencepiece
import torch
import transformers
from safetensors.torch import save_file
from tiny_models import EXPECTED, FIXTURES, MODELS, logits, with_own_head

OUT = FIXTURES / "lora"
MATRICES = [f"self_attn.{name}_proj" for name in "qkvo"] + [f"mlp.{name}_proj" for name in ("gate", "up", "down")]


def gradients(name: str, model: Any, layers: list[int], classes: list[int] | None = None) -> dict[str, torch.Tensor]:
    """Of the sum of the steps' logits, each times the cosine of its number, at the adapters that the test sets too."""
    config = peft.LoraConfig(r=2, lora_alpha=3, target_modules=MATRICES, layers_to_transform=layers)
    named = dict(peft.inject_adapter_in_model(config, model).named_parameters())
    adapters = [
        named[f"model.layers.{layer}.{matrix}.lora_{half}.default.weight"]
        for layer in layers
        for matrix in MATRICES
        for half in "AB"
    ]
    start = 0
    for adapter in adapters:
        wave = [0.2 * math.sin(index * index % 1009) for index in range(start, start + adapter.numel())]
        adapter.data = torch.tensor(wave).reshape(adapter.shape)
        start += adapter.numel()
    steps = torch.cat(logits(model.eval(), name, classes))
    (steps * torch.arange(len(steps)).cos()).sum().backward()
    gradient = torch.cat([adapter.grad.flatten() for adapter in adapters])
    return {f"{name} logits": steps.detach(), f"{name} gradient": gradient}


def pretrained(kind: Any, name: str) -> Any:
    return kind.from_pretrained(MODELS / name, dtype=torch.float32)


def main() -> None:
    causal, classifier = transformers.AutoModelForCausalLM, transformers.AutoModelForTokenClassification
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(MODELS / "shepherd/tokenizer.model"))
    signs = transformers.AutoTokenizer.from_pretrained(MODELS / "llama").convert_tokens_to_ids(["-", "+"])
    found = (
        gradients("qwen", with_own_head("qwen"), [0, 1])
        | gradients("qwen3", pretrained(classifier, "qwen3"), [0, 1])
        | gradients("shepherd", pretrained(causal, "shepherd"), [0, 1], pieces.piece_to_id(["▁-", "▁+"]))
        | gradients("llama", pretrained(causal, "llama"), [1], signs)
        | gradients("skywork", with_own_head("skywork"), [1])
    )
    save_file(found, OUT / "gradients.safetensors")

    # `prmscope train --lora` wrote this folder, which is never made again.
    model = peft.PeftModel.from_pretrained(pretrained(classifier, "trl"), OUT / "model-v1").eval()
    scores = [steps.sigmoid().tolist() for steps in logits(model, "trl")]
    text = json.dumps(list(zip(EXPECTED["chains"], scores, strict=True)), ensure_ascii=False)
    (OUT / "scores.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
