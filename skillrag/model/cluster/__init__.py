"""One model to each worker of a Ray cluster, behind the interface of a single model."""
