"""Int8 on the CPU: converting a model's weights, and running them on onnxruntime.

Stock dynamic int8 ruins small models, because a few activation columns are hundreds of times
larger than the rest. Here those columns stay in float32. The others are balanced against their
weights, then rotated in small groups to flatten the peaks that remain. Every token gets its own
scale, so its result does not depend on what else is in the batch.
"""
