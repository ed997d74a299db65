"""Tiny random models of real architectures, with a Gemma-style tokenizer."""

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "{% if message.role != ['user', 'assistant'][loop.index0 % 2] %}"
    "{{ raise_exception('Roles must alternate, and there is no system role') }}{% endif %}"
    "<start_of_turn>{{ 'model' if message.role == 'assistant' else 'user' }}\n"
    "{{ message.content | trim }}<end_of_turn>\n{% endfor %}"
    "{% if add_generation_prompt %}<start_of_turn>model\n{% endif %}"
)
SPECIAL = ["<pad>", "<eos>", "<bos>", "<start_of_turn>", "<end_of_turn>"]
SHAPE = {
    "vocab_size": 256 + len(SPECIAL),
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "pad_token_id": 0,
    "eos_token_id": 1,
    "bos_token_id": 2,
    # Large weights make attention matter, so that a wrong mask changes the tokens.
    "initializer_range": 0.2,
}
CONFIGS = {
    "llama": lambda: transformers.LlamaConfig(**SHAPE),
    "gemma2": lambda: transformers.Gemma2Config(
        **SHAPE, head_dim=32, sliding_window=24, attn_logit_softcapping=3.0, query_pre_attn_scalar=8
    ),
    "granite": lambda: transformers.GraniteConfig(
        **SHAPE,
        attention_multiplier=0.1,
        embedding_multiplier=3.0,
        residual_multiplier=0.4,
        logits_scaling=2.0,
        max_position_embeddings=8192,
    ),
    "smollm3": lambda: transformers.SmolLM3Config(**SHAPE, no_rope_layer_interval=2),
    "mistral": lambda: transformers.MistralConfig(**SHAPE, head_dim=32, sliding_window=None),
    "qwen2": lambda: transformers.Qwen2Config(**SHAPE),
    "qwen3": lambda: transformers.Qwen3Config(
        **SHAPE,
        head_dim=32,
        rope_parameters={"rope_type": "yarn", "factor": 4.0, "rope_theta": 1e4},
    ),
    "phimoe": lambda: transformers.PhimoeConfig(**SHAPE, sliding_window=24, num_local_experts=2),
    "gemma4": lambda: transformers.Gemma4TextConfig(
        **SHAPE,
        head_dim=16,
        global_head_dim=32,
        sliding_window=24,
        layer_types=["sliding_attention", "full_attention"] * 2,
        vocab_size_per_layer_input=SHAPE["vocab_size"],
        hidden_size_per_layer_input=8,
    ),
    "hybrid": lambda: transformers.Lfm2Config(
        **SHAPE, layer_types=["conv", "full_attention", "conv", "full_attention"]
    ),
}


def _tokenizer():
    alphabet = SPECIAL + sorted(pre_tokenizers.ByteLevel.alphabet())
    bytewise = Tokenizer(models.BPE({token: n for n, token in enumerate(alphabet)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=bytewise,
        pad_token="<pad>",
        eos_token="<eos>",
        bos_token="<bos>",
        extra_special_tokens=SPECIAL[3:],
        chat_template=TEMPLATE,
    )


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of each tiny model, by architecture."""
    folders = {}
    for name, config in CONFIGS.items():
        torch.manual_seed(0)
        folders[name] = str(tmp_path_factory.mktemp(name))
        network = transformers.AutoModelForCausalLM.from_config(config())
        # Biases start at zero and norms at one, where leaving either out would go unnoticed.
        for weight in (it for it in network.parameters() if it.ndim == 1):
            weight.data += 0.2 * torch.randn_like(weight)
        network.save_pretrained(folders[name])
        _tokenizer().save_pretrained(folders[name])
    return folders
