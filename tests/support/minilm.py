"""all-MiniLM-L6-v2 as a GGUF file, since Ollama does not import its weights as they are."""

import json
from pathlib import Path

import gguf
from safetensors.numpy import load_file

_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


def convert(folder, target):
    config = json.loads((Path(folder) / "config.json").read_text())
    layers = config["num_hidden_layers"]
    writer = gguf.GGUFWriter(target, "bert")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    _add_vocabulary(writer, (Path(folder) / "vocab.txt").read_text("utf-8").split("\n")[:-1])
    writer.add_token_type_count(config["type_vocab_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, layers)
    for name, tensor in load_file(Path(folder) / "model.safetensors").items():
        if not name.startswith(("pooler.", "embeddings.position_ids")):
            writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_vocabulary(writer, words):
    """WordPiece marks a word's continuation, and GGUF its beginning."""
    kinds = gguf.TokenType
    writer.add_tokenizer_model("bert")
    writer.add_token_list(
        [x if x in _SPECIAL else x[2:] if x.startswith("##") else f"\u2581{x}" for x in words]
    )
    writer.add_token_types([kinds.CONTROL if x in _SPECIAL else kinds.NORMAL for x in words])
    pad, unknown, start, end, mask = map(words.index, _SPECIAL)
    writer.add_pad_token_id(pad)
    writer.add_unk_token_id(unknown)
    writer.add_bos_token_id(start)
    writer.add_eos_token_id(end)
    writer.add_sep_token_id(end)
    writer.add_mask_token_id(mask)
