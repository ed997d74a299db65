"""A model as llama.cpp's Q4_0 file. It has no tokenizer, since it is only ever given token ids."""

import ctypes
from pathlib import Path

import gguf
import llama_cpp
import numpy as np

from skillrag.errors import SkillRagError
from skillrag.model.checkpoint import Checkpoint
from skillrag.model.int8.decoder import is_like_llama
from skillrag.storage.home import replacing

_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "granite": gguf.MODEL_ARCH.GRANITE,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
}


def check_exportable(checkpoint: Checkpoint) -> None:
    config = checkpoint.config
    known = config.model_type in _ARCHITECTURES and is_like_llama(config)
    if not known or config.rope_parameters["rope_type"] != "default":
        raise SkillRagError(
            f"This model cannot be converted for llama.cpp: choose one of type "
            f"{', '.join(_ARCHITECTURES)}, with no sliding window and no scaled positions."
        )


def export_q4_0(checkpoint: Checkpoint, path: Path) -> None:
    with replacing(path) as scratch:
        whole = scratch.with_suffix(".float16")
        _write(checkpoint, whole)
        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
        if llama_cpp.llama_model_quantize(bytes(whole), bytes(scratch), ctypes.byref(options)):
            raise SkillRagError(f"llama.cpp could not write {path}: check the free space there.")


def _write(checkpoint: Checkpoint, path: Path) -> None:
    config, architecture = checkpoint.config, _ARCHITECTURES[checkpoint.config.model_type]
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture], use_temp_file=True)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(checkpoint.head_size)
    writer.add_value_length(checkpoint.head_size)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(float(config.rope_parameters["rope_theta"]))
    if config.model_type == "granite":
        writer.add_attention_scale(config.attention_multiplier)
        writer.add_embedding_scale(config.embedding_multiplier)
        writer.add_residual_scale(config.residual_multiplier)
        writer.add_logit_scale(config.logits_scaling)
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name in checkpoint:
        if renamed := names.get_name(name, try_suffixes=(".weight", ".bias")):
            array = checkpoint.array(name)
            if ".q_proj." in name or ".k_proj." in name:
                # llama.cpp rotates neighbouring pairs of a head, and transformers its two halves.
                halves = array.reshape(-1, 2, checkpoint.head_size // 2, *array.shape[1:])
                array = halves.swapaxes(1, 2).reshape(array.shape)
            writer.add_tensor(renamed, array.astype(np.float16) if array.ndim > 1 else array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
