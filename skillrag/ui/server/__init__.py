"""Serving: who may reach what, the model and its queue, `/ask`, and launching."""
