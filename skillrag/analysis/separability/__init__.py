"""The paper's claim, tested on hidden states beside controls."""
