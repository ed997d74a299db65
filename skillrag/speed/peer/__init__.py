"""`bench --peer`: llama.cpp beside the engine. It needs the `peer` extra."""
